#include <gmock/gmock.h>

#include <cmath>

#include "compare/measure.h"
#include "compare/symptoms/diagnose.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::StartsWith;
using enum ElementType;

Diagnosis DiagnosisOf(const TensorView& golden, const TensorView& tested, std::string_view axes = "") {
  const Rule rule = ResolveRule({"allclose"}, golden.type, tested.type);
  return Diagnose(golden, tested, rule, Measure(golden, tested, rule.test), {{}, axes});
}

// "[:, 64:80] <detail>", with 7 in the region.
std::string Filled(const Shape& shape, const Region& region, ElementType type = kFloat16, std::string_view axes = "") {
  const std::vector<double> values = NormalValues(ElementCount(shape), 1);
  std::vector<double> spoilt = values;
  for (int64_t i = 0; i < std::ssize(values); ++i) spoilt[i] = Holds(region, CoordinatesOf(i, shape)) ? 7 : values[i];
  const Diagnosis diagnosis =
      DiagnosisOf(MakeTensor(type, shape, values).view, MakeTensor(type, shape, spoilt).view, axes);
  EXPECT_EQ(diagnosis.symptom, Symptom::kFill);
  return IndexText(diagnosis.where, shape) + diagnosis.detail.substr(diagnosis.detail.rfind(';') + 1);
}

TEST(Where, IsAnIndexAndWords) {
  EXPECT_EQ(Filled({64, 80}, {{{0, 64}, {64, 80}}}),
            "[:, 64:80] in the last 16 of 80 columns, after the last full block of 32");
  EXPECT_EQ(Filled({8, 70}, {{{0, 8}, {64, 70}}}, kFloat32),
            "[:, 64:70] in the last 6 of 70 columns, after the last multiple of 32 bytes");
  EXPECT_EQ(Filled({4, 20, 32}, {{{1, 3}, {0, 20}, {0, 32}}}, kFloat16, "NSD"), "[1:3, :, :] in the heads from 1 to 2");
  EXPECT_EQ(Filled({40, 32}, {{{1, 40, 2}, {0, 32}}}), "[1::2, :] in one of every 2 rows from 1 to 39");
  EXPECT_THAT(Filled({64, 64}, {{{0, 32}, {32, 64}}, {{32, 64}, {0, 32}}}),
              StartsWith("[0:32, 32:64] + [32:64, 0:32] "));
  EXPECT_EQ(Filled({16, 16}, {{{0, 16}, {0, 16}}}), "[:, :] everywhere");
}

TEST(Where, HoldsForAnyRankAndType) {
  for (const ElementType type : {kFloat64, kBFloat16, kInt64, kInt8}) {
    EXPECT_THAT(Filled({2, 3, 1, 4, 5, 6, 1}, {{{1, 2}, {0, 3}, {0, 1}, {1, 3}, {0, 5}, {2, 6}, {0, 1}}}, type),
                StartsWith("[1:2, :, :, 1:3, :, 2:6, :]"));
  }
}

TEST(Where, ASmallRegionIsNotLostInAHugeTensor) {
  const Shape shape = {3000, 4096};
  std::vector<float> golden(ElementCount(shape));
  std::minstd_rand random(1);
  for (float& value : golden) value = static_cast<float>(random() % 4096) / 1024 - 2;
  std::vector<float> tested = golden;
  for (int64_t i = 0; i < 15; ++i) tested[(1777 + i / 5) * 4096 + 3001 + i % 5] *= -3;
  const Diagnosis diagnosis =
      DiagnosisOf(TensorView::Dense(golden.data(), kFloat32, shape), TensorView::Dense(tested.data(), kFloat32, shape));
  EXPECT_EQ(IndexText(diagnosis.where, shape), "[1777:1780, 3001:3006]");
  EXPECT_EQ(diagnosis.symptom, Symptom::kScaled);
}

// Any bits are values of some kind: NaN, the largest and the least.
TEST(Where, IsGivenForEveryWrongTensorOfRandomBits) {
  std::mt19937_64 random(5);
  const std::vector<Shape> shapes = {{}, {1}, {3}, {1, 1, 9}, {200}, {17, 1}, {24, 40}, {3, 5, 7, 2}, {70, 70}};
  for (const TypeInfo& info : AllTypes()) {
    for (int round = 0; round < 180; ++round) {
      const Shape& shape = shapes[round % shapes.size()];
      std::vector<uint8_t> golden(ElementCount(shape) * info.bytes);
      const uint64_t mask = round % 4 == 0 ? random() : ~uint64_t{0};
      for (size_t i = 0; i < golden.size(); ++i) golden[i] = random() & mask >> 8 * (i % info.bytes);
      std::vector<uint8_t> tested = golden;
      const size_t begin = random() % golden.size();
      const size_t end = begin + 1 + random() % (golden.size() - begin);
      for (size_t i = begin; i < end; ++i) {
        const std::array<uint64_t, 5> spoilt = {random(), 0, golden[i] ^ 1U, golden[(i + 8) % golden.size()], 0x7F};
        tested[i] = spoilt[round % spoilt.size()];
      }
      const TensorView golden_view = TensorView::Dense(golden.data(), info.type, shape);
      const TensorView tested_view = TensorView::Dense(tested.data(), info.type, shape);
      const Rule rule = ResolveRule({"allclose", {}, {}, {}, true, true}, info.type, info.type);
      const Statistics statistics = Measure(golden_view, tested_view, rule.test);
      const Diagnosis diagnosis = Diagnose(golden_view, tested_view, rule, statistics);
      if (rule.Objection(statistics).empty()) continue;
      EXPECT_NE(diagnosis.symptom, Symptom::kNone) << info.name << ", round " << round;
      EXPECT_NE(IndexText(diagnosis.where, shape), "") << info.name << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace dumpdiff::testing
