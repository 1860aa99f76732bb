#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "compare/measure.h"
#include "compare/rules/rule.h"

namespace dumpdiff {
namespace {

using ::testing::HasSubstr;
using enum ElementType;
using Values = std::vector<double>;

struct RuleOutcome {
  std::string objection;
  std::optional<double> needed;
  std::string advice;
};

Tensor RuleOperand(ElementType type, const Values& values) {
  std::vector<std::byte> bytes(values.size() * BytesOf(type));
  for (size_t i = 0; i < values.size(); ++i) EncodeElement(type, values[i], &bytes[i * BytesOf(type)]);
  return Tensor::Owning(std::move(bytes), type, {static_cast<int64_t>(values.size())});
}

RuleOutcome Apply(const RuleChoice& choice, ElementType type, const Values& golden, const Values& tested,
                  std::optional<ElementType> golden_type = std::nullopt) {
  const Rule rule = ResolveRule(choice, golden_type.value_or(type), type);
  const Statistics statistics =
      Measure(RuleOperand(golden_type.value_or(type), golden).view, RuleOperand(type, tested).view, rule.test);
  return {rule.Objection(statistics), rule.NeededTolerance(statistics), rule.NeededToleranceText(statistics)};
}

bool Passes(const RuleChoice& choice, ElementType type, const Values& golden, const Values& tested) {
  return Apply(choice, type, golden, tested).objection.empty();
}

// `count` ones, of which the first `wrong` are `value` instead.
Values OnesBut(size_t count, size_t wrong, double value) {
  Values values(count, 1);
  std::fill_n(values.begin(), wrong, value);
  return values;
}

TEST(Rules, AllcloseHasTorchsTolerances) {
  const RuleChoice allclose{"allclose"};
  EXPECT_TRUE(Passes(allclose, kFloat32, {0, 1000}, {0.9e-5, 1000.0012}));
  EXPECT_FALSE(Passes(allclose, kFloat32, {0}, {1.1e-5}));
  EXPECT_FALSE(Passes(allclose, kFloat32, {1000}, {1000.0014}));
  EXPECT_TRUE(Passes(allclose, kFloat16, {1}, {1 + 0x1p-10}));
  EXPECT_FALSE(Passes(allclose, kFloat16, {1}, {1 + 0x1p-9}));
  EXPECT_TRUE(Passes(allclose, kBFloat16, {1}, {1 + 0x1p-6}));
  EXPECT_FALSE(Passes(allclose, kBFloat16, {1}, {1 + 0x3p-7}));
  EXPECT_TRUE(Passes(allclose, kFloat64, {1}, {1 + 1.9e-7}));
  EXPECT_FALSE(Passes(allclose, kFloat64, {1}, {1 + 2.1e-7}));
  EXPECT_FALSE(Passes(allclose, kInt32, {2e9}, {2e9 + 1}));
  EXPECT_FALSE(Passes(allclose, kBool, {0}, {1}));
}

TEST(Rules, TheCoarserTypeDecidesOnEitherSide) {
  EXPECT_EQ(Apply({"allclose"}, kBFloat16, {1.01}, {1}, kFloat32).objection, "");
  EXPECT_EQ(Apply({"allclose"}, kFloat32, {1}, {1.01}, kBFloat16).objection, "");
  EXPECT_EQ(Apply({"ulp"}, kFloat32, {1}, {1 + 0x1p-10}, kFloat16).objection, "");
}

TEST(Rules, EightBitFloatsGetOneUlp) {
  EXPECT_TRUE(Passes({"allclose"}, kFloat8E4M3, {1}, {1.125}));
  EXPECT_EQ(Apply({"allclose"}, kFloat8E4M3, {1}, {1.25}).advice, "2 ULP would pass");
  EXPECT_EQ(Apply({.name = "ulp", .ulp = 0}, kFloat8E4M3, {1}, {1.125}).needed, 1);
  EXPECT_EQ(Apply({.name = "ulp", .ulp = 0}, kFloat8E5M2, {1}, {1.25}).needed, 1);
  EXPECT_EQ(Apply({.name = "ulp", .ulp = 0}, kHiFloat8, {256}, {384}).needed, 1);
}

TEST(Rules, UlpCountsStepsAcrossBinadesAndZero) {
  EXPECT_EQ(Apply({"ulp"}, kFloat16, {1 - 0x1p-11}, {1 + 0x1p-10}).needed, 2);
  EXPECT_EQ(Apply({"ulp"}, kFloat16, {-0x1p-24}, {0x1p-23}).needed, 3);
  EXPECT_TRUE(Passes({.name = "ulp", .ulp = 2}, kInt8, {5}, {7}));
  EXPECT_EQ(Apply({.name = "ulp", .ulp = 2}, kInt8, {5}, {8}).advice, "3 ULP would pass");
  EXPECT_FALSE(Passes({"ulp"}, kBool, {0}, {1}));
}

TEST(Rules, NonFiniteValuesAreNeverOutvoted) {
  for (const std::string& name : RuleNames()) {
    SCOPED_TRACE(name);
    const Values ones(5000, 1);
    const Values nan = OnesBut(5000, 1, NAN);
    const Values infinity = OnesBut(5000, 1, INFINITY);
    EXPECT_FALSE(Passes({name}, kFloat32, ones, nan));
    EXPECT_FALSE(Passes({.name = name, .equal_nan = true}, kFloat32, nan, ones));
    EXPECT_FALSE(Passes({name}, kFloat32, infinity, ones));
    EXPECT_FALSE(Passes({name}, kFloat32, infinity, OnesBut(5000, 1, -INFINITY)));
    EXPECT_EQ(Passes({name}, kFloat32, infinity, infinity), name != "pypto");
    EXPECT_EQ(Passes({name}, kFloat32, nan, nan), name == "exact");
    EXPECT_TRUE(Passes({.name = name, .equal_nan = true}, kFloat32, nan, nan));
    EXPECT_EQ(Apply({name}, kFloat32, ones, nan).advice, "");
  }
}

TEST(Rules, ExactSeesTheLastBit) {
  EXPECT_TRUE(Passes({"exact"}, kFloat32, {0}, {-0.0}));
  EXPECT_FALSE(Passes({"exact"}, kFloat32, {0}, {0x1p-149}));
  EXPECT_FALSE(Passes({"exact"}, kFloat64, {1}, {1 + 0x1p-52}));
}

TEST(Rules, CannAllowsOnePercentButNoLargeError) {
  const Values ones(1000, 1);
  EXPECT_TRUE(Passes({"cann"}, kFloat16, ones, OnesBut(1000, 1000, 1 + 0x1p-8)));
  EXPECT_TRUE(Passes({"cann"}, kFloat16, ones, OnesBut(1000, 10, 1.05)));
  EXPECT_FALSE(Passes({"cann"}, kFloat16, ones, OnesBut(1000, 11, 1.05)));
  EXPECT_THAT(Apply({"cann"}, kFloat16, ones, OnesBut(1000, 1, 1.2)).objection, HasSubstr("error limit of 0.1"));
  EXPECT_FALSE(Passes({"cann"}, kFloat16, {1000}, {1000.5}));
  EXPECT_FALSE(Passes({"cann"}, kInt32, ones, OnesBut(1000, 1, 2)));
}

TEST(Rules, AttentionRevisionsDifferAsTheHarnessSays) {
  EXPECT_FALSE(Passes({"fa-v1"}, kFloat32, {1}, {1.00502}));
  EXPECT_TRUE(Passes({"fa-v2"}, kFloat32, {1}, {1.00502}));
  EXPECT_TRUE(Passes({"fa-v2"}, kBFloat16, {1}, {1 + 0x1p-7}));
  for (const char* name : {"fa-v1", "fa-v2"}) {
    EXPECT_TRUE(Passes({name}, kFloat32, {0}, {2.5e-5}));
    EXPECT_FALSE(Passes({name}, kFloat32, {0}, {2.6e-5}));
    EXPECT_TRUE(Passes({name}, kFloat32, Values(1000, 1), OnesBut(1000, 5, 1e30)));
    EXPECT_FALSE(Passes({name}, kFloat32, Values(1000, 1), OnesBut(1000, 6, 2)));
  }
}

TEST(Rules, TheNeededToleranceDoesPassAndIsTight) {
  for (const char* name : {"pypto", "allclose", "cann", "fa-v1", "fa-v2"}) {
    const Values golden = {0.1, 0.2, -0.3};
    const Values tested = {0.1, 0.2071, -0.3042};
    const double needed = Apply({name}, kFloat32, golden, tested).needed.value_or(0);
    EXPECT_TRUE(Passes({.name = name, .atol = needed}, kFloat32, golden, tested)) << name;
    EXPECT_FALSE(Passes({.name = name, .atol = needed * 0.98}, kFloat32, golden, tested)) << name;
  }
}

TEST(Rules, SettingsThatARuleWouldIgnoreAreContradictions) {
  EXPECT_EQ(ContradictionIn({.name = "allclose", .atol = 1}), "");
  EXPECT_THAT(ContradictionIn({.name = "exact", .atol = 1}), HasSubstr("takes no rtol or atol"));
  EXPECT_THAT(ContradictionIn({.name = "cann", .ulp = 1}), HasSubstr("takes no ulp"));
  EXPECT_THAT(ContradictionIn({"close"}), HasSubstr("no rule named"));
}

}  // namespace
}  // namespace dumpdiff
