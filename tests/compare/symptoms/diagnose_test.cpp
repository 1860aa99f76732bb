#include "compare/symptoms/diagnose.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "compare/measure.h"
#include "formats/core/nz_layout.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Values = std::vector<double>;

// "PASS sparse: <detail>"
std::string Diagnosed(ElementType type, const Shape& shape, const Values& golden_values, const Values& tested_values) {
  const Tensor golden = MakeTensor(type, shape, golden_values);
  const Tensor tested = MakeTensor(type, shape, tested_values);
  const Rule rule = ResolveRule({}, type, type);
  const Statistics statistics = Measure(golden.view, tested.view, rule.test);
  const Diagnosis diagnosis = Diagnose(golden.view, tested.view, rule, statistics);
  return fmt::format("{} {}: {}", rule.Objection(statistics).empty() ? "PASS" : "FAIL", NameOf(diagnosis.symptom),
                     diagnosis.detail);
}

// A 48 x 64 matrix, and the same as a device would round it.
class Symptoms : public ::testing::TestWithParam<ElementType> {
 protected:
  static constexpr int64_t kRows = 48;
  static constexpr int64_t kColumns = 64;

  Symptoms() : golden_(NormalValues(kRows * kColumns, 1)), device_(golden_) {
    const Values noise = NormalValues(golden_.size(), 2, std::max(EpsilonOf(GetParam()) / 4, 1e-5));
    for (size_t i = 0; i < device_.size(); ++i) device_[i] *= 1 + noise[i];
  }

  std::string Of(const Values& tested) const { return Diagnosed(GetParam(), {kRows, kColumns}, golden_, tested); }

  template <typename Source>
  std::string OfMoved(Source source) const {
    Values tested(device_.size());
    for (int64_t i = 0; i < kRows * kColumns; ++i) tested[i] = source(i) < 0 ? 0 : device_[source(i)];
    return Of(tested);
  }

  Values golden_;
  Values device_;
};

INSTANTIATE_TEST_SUITE_P(Types, Symptoms,
                         ::testing::Values(ElementType::kFloat16, ElementType::kBFloat16, ElementType::kFloat32));

TEST_P(Symptoms, RoundingIsNone) { EXPECT_EQ(Of(device_), "PASS : "); }

TEST_P(Symptoms, ChangesOfValue) {
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return x * 0.125; })), StartsWith("FAIL scaled: scaled by 0.125;"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return x * -1.1; })), StartsWith("FAIL scaled: scaled by -1.1"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return x * 1.06; })), StartsWith("FAIL scaled: scaled by 1.0"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return -x; })), StartsWith("FAIL negated"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return x - 3; })), StartsWith("FAIL offset: a constant offset of -3"));
  EXPECT_THAT(Of(Mapped(device_, [](double) { return 0; })), StartsWith("FAIL all_zero"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return std::clamp(x, -1.5, 1.5); })),
              StartsWith("FAIL saturated: saturated at -1.5 and 1.5; explains 100%"));
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return std::max(x, 0.0); })),
              StartsWith("FAIL saturated: saturated below at 0"));
}

TEST_P(Symptoms, ZeroTails) {
  EXPECT_THAT(OfMoved([](int64_t i) { return i / kColumns < 44 ? i : -1; }),
              HasSubstr("the last 4 of 48 rows are zero"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i % kColumns < 57 ? i : -1; }), HasSubstr("the last 7 of 64 columns are"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i < 2800 ? i : -1; }),
              HasSubstr("the last 272 of 3072 elements are zero"));
}

TEST_P(Symptoms, ChangesOfPlace) {
  const int64_t count = kRows * kColumns;
  const NzLayout nz({kRows, kColumns}, BytesOf(GetParam()));
  EXPECT_THAT(OfMoved([](int64_t i) { return i % kRows * kColumns + i / kRows; }), HasSubstr("column by column"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i % kColumns * kRows + i / kColumns; }), StartsWith("FAIL transposed"));
  EXPECT_THAT(OfMoved([&](int64_t i) { return nz.StoredIndex(i); }), StartsWith("FAIL nz_layout: in ND order"));
  EXPECT_THAT(OfMoved([&](int64_t i) { return (i + 5) % count; }), HasSubstr("by 5 elements towards the start;"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i - 128; }),
              HasSubstr("by 128 elements towards the end, which is 2 rows"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i - i % kColumns + (i + 20) % kColumns; }),
              HasSubstr("by 20 elements towards the start within every 64"));
}

TEST_P(Symptoms, NanBornHereButNotASharedMask) {
  golden_[7] = device_[7] = -HUGE_VAL;
  EXPECT_EQ(Of(device_), "FAIL : ");
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return 3 * x; })), StartsWith("FAIL scaled"));
  device_[kColumns + 2] = NAN;
  EXPECT_THAT(Of(device_), StartsWith("FAIL nonfinite: the tested tensor has NaN at [1,2]"));
}

TEST_P(Symptoms, ScatteredElementsAndAnErrorTooLoudForNoise) {
  Values tested = device_;
  for (size_t i = 0; i < 60; ++i) tested[i * 47] += 5;
  EXPECT_THAT(Of(tested), StartsWith("FAIL sparse: 60 scattered elements of 3072"));
  const Values noise = NormalValues(tested.size(), 3, 0.04);
  for (size_t i = 0; i < tested.size(); ++i) tested[i] = golden_[i] * (1 + noise[i]);
  EXPECT_THAT(Of(tested), StartsWith("FAIL low_precision: about 3 bits are right"));
}

TEST_P(Symptoms, WhatHasNoneOfTheGoldenIsUnrelated) {
  EXPECT_THAT(Of(NormalValues(device_.size(), 9)), StartsWith("FAIL unrelated"));
  EXPECT_THAT(Of(NormalValues(device_.size(), 9, 1e-3)), StartsWith("FAIL unrelated"));
}

TEST_P(Symptoms, ParametersAreGiven) {
  EXPECT_THAT(Of(Mapped(device_, [](double x) { return 2 * x + 1; })),
              StartsWith("FAIL affine: 2 times the golden, +1"));
  EXPECT_THAT(Of(Mapped(device_, [](double) { return 0.5; })), StartsWith("FAIL fill: filled with 0.5;"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i / kColumns == 20 ? -1 : i; }),
              "FAIL zeroed: zeros; explains 100% of the error; in row 20");
  EXPECT_THAT(OfMoved([](int64_t i) { return i % (16 * kColumns); }),
              StartsWith("FAIL repeated: the rows repeat the first 16;"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i ^ 1; }), StartsWith("FAIL permuted: neighbouring columns are swapped"));
  EXPECT_THAT(Of({device_.rbegin(), device_.rend()}), StartsWith("FAIL permuted"));
  EXPECT_THAT(OfMoved([](int64_t i) { return i / kColumns < 42 ? i / kColumns * 72 + i % kColumns : -1; }),
              AllOf(StartsWith("FAIL wrong_stride"), HasSubstr("72 apart")));
}

TEST_P(Symptoms, FactorsThatHardlyDifferAreOne) {
  const auto with_factors_up_to = [&](double largest) {
    Values tested = device_;
    for (int64_t i = 0; i < kRows * kColumns; ++i)
      tested[i] *= 2 + (largest - 2) * static_cast<double>(i / kColumns % 7) / 6;
    return Of(tested);
  };
  EXPECT_THAT(with_factors_up_to(2.1), StartsWith("FAIL scaled: scaled by"));
  EXPECT_THAT(with_factors_up_to(3), StartsWith("FAIL scaled_by_axis: a factor for each row, from "));
}

TEST_P(Symptoms, AnotherFunctionIsUnknown) {
  for (const auto change : {+[](double x) { return x * x; }, +[](double x) { return std::abs(x); },
                            +[](double x) { return std::tanh(x); }, +[](double x) { return x + 0.04 * x * x; }}) {
    EXPECT_THAT(Of(Mapped(device_, change)), StartsWith("FAIL unknown"));
  }
}

TEST(Suspects, WrongTensorsThatThePyptoRulePasses) {
  Values tested(4096, 1);
  std::fill(tested.end() - 32, tested.end(), 0);
  EXPECT_THAT(Diagnosed(ElementType::kBFloat16, {4096}, Values(4096, 1), tested),
              StartsWith("PASS zero_tail: the last 32 of 4096 elements are zero"));
  EXPECT_THAT(Diagnosed(ElementType::kFloat16, {64}, Values(64, 0.009), Values(64, 0)), StartsWith("PASS all_zero"));
  const Values golden = NormalValues(1024, 4);
  const Values flags = Mapped(golden, [](double x) { return x > -2.6; });
  Values signs = golden;
  Values flipped = flags;
  for (const size_t i : {3, 103, 189, 303, 402, 503, 630, 703, 811, 903}) {
    signs[i] = -signs[i];
    flipped[i] = 1 - flipped[i];
  }
  EXPECT_THAT(Diagnosed(ElementType::kFloat16, {1024}, golden, signs),
              HasSubstr("sparse: 10 scattered elements of 1024 with a flipped sign"));
  EXPECT_THAT(Diagnosed(ElementType::kBool, {1024}, flags, flipped), StartsWith("PASS sparse: 10 scattered"));
  EXPECT_THAT(Diagnosed(ElementType::kFloat16, {1024}, golden, Mapped(golden, [](double x) { return x * 1.008; })),
              StartsWith("PASS scaled"));
}

TEST(Suspects, WhatIsLeftOfACancellationIsNone) {
  EXPECT_EQ(Diagnosed(ElementType::kFloat16, {512}, NormalValues(512, 1, 1e-3), NormalValues(512, 2, 1e-3)), "PASS : ");
  EXPECT_EQ(Diagnosed(ElementType::kFloat32, {512}, Values(512, 0), NormalValues(512, 2, 1e-4)), "PASS : ");
}

TEST(LargeTensors, AreJudgedBySamplesThatHoldTheErrors) {
  const Values golden = NormalValues(1200 * 1024, 5);
  Values tested = golden;
  tested[700001] += 400;
  EXPECT_THAT(Diagnosed(ElementType::kFloat32, {1200, 1024}, golden, tested), StartsWith("FAIL sparse: 1 scattered"));
  std::rotate_copy(golden.begin(), golden.end() - 3, golden.end(), tested.begin());
  EXPECT_THAT(Diagnosed(ElementType::kFloat32, {1200, 1024}, golden, tested), HasSubstr("shifted by 3 elements"));
}

TEST(SmallTensors, SquareTransposeAndOffset) {
  const Values golden = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  EXPECT_THAT(Diagnosed(ElementType::kInt32, {3, 3}, golden, {1, 4, 7, 2, 5, 8, 3, 6, 9}),
              StartsWith("FAIL transposed"));
  EXPECT_THAT(Diagnosed(ElementType::kFloat32, {3, 3}, golden, Mapped(golden, [](double x) { return x + 2.2; })),
              StartsWith("FAIL offset: a constant offset of +2.2"));
  EXPECT_THAT(Diagnosed(ElementType::kFloat32, {}, {1}, {2}), StartsWith("FAIL unknown"));
}

}  // namespace
}  // namespace dumpdiff::testing
