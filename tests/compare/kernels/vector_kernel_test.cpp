#include "compare/simd/vector_kernel.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "compare/scalar_kernel.h"
#include "compare/simd/identity_kernel.h"
#include "compare/simd/marking_kernel.h"
#include "compare/simd/picture_kernel.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

void ExpectClose(std::optional<double> got, std::optional<double> want, double scale, const char* what) {
  ASSERT_EQ(got.has_value(), want.has_value()) << what;
  if (want && *got != *want) {
    EXPECT_NEAR(*got, *want, 1e-6 * scale) << what;
  }
}

void ExpectSameSide(const SideTotals& got, const SideTotals& want) {
  const auto exact = [](const SideTotals& side) {
    return std::tuple(side.min, side.max, side.finite, side.zeros, side.nans, side.positive_infinities,
                      side.negative_infinities);
  };
  EXPECT_EQ(exact(got), exact(want));
  ExpectClose(got.Mean(), want.Mean(), want.AbsMean().value_or(0), "mean");
  ExpectClose(got.AbsMean(), want.AbsMean(), want.AbsMean().value_or(0), "abs mean");
}

void ExpectAsScalarTwin(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  const Figures got = MeasureVector(golden, tested, test).Summarize();
  const Figures want = MeasureScalar(golden, tested, test).Summarize();
  const auto exact = [](const Figures& f) {
    return std::tuple(f.total, f.both_zero, f.warn, f.fail, f.nonfinite, f.same_infinity, f.both_nan, f.max_abs);
  };
  EXPECT_EQ(exact(got), exact(want));
  ExpectSameSide(got.golden, want.golden);
  ExpectSameSide(got.tested, want.tested);
  for (const auto mean : {&Figures::Mae, &Figures::Mre, &Figures::Rmse}) {
    ExpectClose((got.*mean)(), (want.*mean)(), (want.*mean)().value_or(0), "error mean");
  }
  for (const auto top : {&Figures::mae_top8, &Figures::mae_top100, &Figures::mre_top8, &Figures::mre_top100}) {
    ExpectClose(got.*top, want.*top, (want.*top).value_or(0), "top mean");
  }
  ExpectClose(got.Cosine(), want.Cosine(), 1, "cosine");
  EXPECT_GE(got.needed_atol * (1 + 1e-6), want.needed_atol);
}

std::vector<ElementTest> TestsFor(ElementType type) {
  std::vector<ElementTest> tests = {{Formula::kMeanScaled, 1e-2, 1e-2, 128},
                                    {Formula::kMeanScaled, 0, 0, 128},
                                    {Formula::kGoldenScaled, 0x1p-6, 0x1p-6, 0, 0.01},
                                    {Formula::kTestedScaledFloat32, 0.005, 2.5e-5},
                                    {Formula::kLargerOfBothFloat32, 0.005, 2.5e-5}};
  if (IsFloat(type)) tests.push_back({.formula = Formula::kUlp, .atol = 2, .ulp_type = type});
  return tests;
}

// The same bytes at an odd address.
Tensor Misaligned(const Tensor& tensor) {
  std::vector<std::byte> bytes = DenseCopy(tensor.view);
  bytes.insert(bytes.begin(), std::byte{0});
  Tensor moved = Tensor::Owning(std::move(bytes), tensor.view.type, tensor.view.shape);
  ++moved.view.data;
  return moved;
}

class EveryTarget : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    ForceSimdTarget(GetParam());
    ASSERT_EQ(SimdTargetInUse(), GetParam());
  }
  void TearDown() override { ForceSimdTarget(""); }
};

INSTANTIATE_TEST_SUITE_P(Simd, EveryTarget, ::testing::ValuesIn(SimdTargets()),
                         [](const auto& each) { return each.param; });

TEST_P(EveryTarget, SeesAnyByteOfRowsAndNoneBetweenThem) {
  constexpr size_t kRows = 5;
  for (const size_t length : {1, 15, 16, 63, 64, 65, 130}) {
    const size_t pitch = length + 5;
    const std::vector<std::byte> dense(kRows * length);
    for (size_t place = 0; place < kRows * pitch; ++place) {
      std::vector<std::byte> spaced(kRows * pitch);
      spaced[place] = std::byte{1};
      ASSERT_EQ(HaveSameBytes({spaced.data(), pitch}, {dense.data(), length}, kRows, length), place % pitch >= length)
          << "byte " << place << " in rows of " << length;
    }
  }
}

TEST_P(EveryTarget, DecodesAll16BitCodes) {
  std::vector<uint16_t> codes(65536);
  std::iota(codes.begin(), codes.end(), 0);
  for (const ElementType type : {ElementType::kFloat16, ElementType::kBFloat16}) {
    const TensorView view = TensorView::Dense(codes.data(), type, {65536});
    std::vector<double> values(codes.size());
    DecodeVector(type, view.data, codes.size(), values.data());
    for (const uint16_t code : codes) {
      const double want = DecodeElement(type, view.Element(code));
      ASSERT_TRUE(values[code] == want || (std::isnan(want) && std::isnan(values[code]))) << code;
    }
    ExpectAsScalarTwin(view.Slice({{0}, {65535}}), view.Slice({{1}, {65535}}), TestsFor(type).front());
  }
}

TEST_P(EveryTarget, AgreesWithTheTwinForEveryTypeAndLength) {
  uint64_t seed = 0;
  for (const TypeInfo& info : AllTypes()) {
    for (const int64_t count : {0, 1, 15, 33, 700, info.bytes > 1 ? 9001 : 1030}) {
      SCOPED_TRACE(fmt::format("{} x {}", count, info.name));
      const std::vector<double> values = NormalValues(count, ++seed, info.is_float ? 2 : 50);
      std::vector<double> noisy = NormalValues(count, ++seed, 0.01);
      for (int64_t i = 0; i < count; ++i) noisy[i] = i % 7 == 0 ? 0 : values[i] * (1 + noisy[i]);
      const Tensor golden = Misaligned(MakeTensor(info.type, {count}, values));
      const Tensor tested = MakeTensor(info.type, {count}, noisy);
      for (const ElementTest& test : TestsFor(info.type)) ExpectAsScalarTwin(golden.view, tested.view, test);
      ExpectAsScalarTwin(golden.view, Misaligned(golden).view, {});
      ExpectAsScalarTwin(MakeTensor(ElementType::kFloat32, {count}, values).view, tested.view, TestsFor(info.type)[0]);
    }
  }
}

// Blocks that lie in place are searched together for their largest errors, and gathered ones singly.
TEST_P(EveryTarget, GivesTheSameDigitsForBlocksInPlaceAndGatheredOnes) {
  constexpr int64_t kColumns = 64;
  constexpr int64_t kRows = 11 * kBlockElements / kColumns + 1;
  for (const ElementType type : {ElementType::kFloat32, ElementType::kFloat64, ElementType::kBFloat16}) {
    std::vector<double> golden = NormalValues(kRows * kColumns, 1);
    std::vector<double> tested = NormalValues(kRows * kColumns, 2, 1e-6);
    for (size_t i = 0; i < tested.size(); ++i) {
      const bool is_same = i / kBlockElements == 2;
      tested[i] = golden[i] + (is_same ? 0 : tested[i] * static_cast<double>(i));
      if (!is_same && i % 1500 == 7) (i % 7 < 3 ? golden : tested)[i] = 0;
      if (i % 999 == 0) golden[i] = tested[i] = 0;
    }
    tested[5 * kBlockElements] = NAN;
    tested[9 * kBlockElements] = 3e9;
    const Tensor in_place = MakeTensor(type, {kRows, kColumns}, tested);
    std::vector<std::byte> wider(2 * tested.size() * BytesOf(type));
    Paste(in_place.view, {0, 0}, {kRows, 2 * kColumns}, wider.data());
    const TensorView apart =
        TensorView::Dense(wider.data(), type, {kRows, 2 * kColumns}).Slice(Box::Whole({kRows, kColumns}));
    const Tensor of_golden = MakeTensor(type, {kRows, kColumns}, golden);
    ExpectAsScalarTwin(of_golden.view, in_place.view, TestsFor(type).front());
    const auto digits = [&](const TensorView& side) {
      const Figures f = MeasureVector(of_golden.view, side, TestsFor(type).front()).Summarize();
      return std::tuple(f.Mae(), f.Mre(), f.Cosine(), f.mae_top8, f.mae_top100, f.mre_top8, f.mre_top100);
    };
    EXPECT_EQ(digits(in_place.view), digits(apart)) << NameOf(type);
  }
}

TEST_P(EveryTarget, MarksWhatTheTwinMarks) {
  const ErrorLimit limit{{0.01, 0.01}, {0.1, 0.2}, 0.3, {0.5, 0.05}};
  for (const size_t count : {1, 7, 63, 64, 65, 1000}) {
    std::vector<double> golden = NormalValues(count, count);
    std::vector<double> tested = NormalValues(count, count + 1, 0.3);
    const std::array<double, 4> odd = {NAN, HUGE_VAL, -HUGE_VAL, 1e308};
    for (size_t i = 0; i < count; ++i) {
      tested[i] = i % 5 == 4 ? odd[i / 5 % 4] : tested[i] + golden[i];
      if (i % 15 == 14) golden[i] = odd[i / 60 % 4];
    }
    std::vector<uint64_t> marks((count + 63) / 64, ~uint64_t{0});
    const auto expect_marked = [&](const auto& is_marked) {
      for (size_t i = 0; i < 64 * marks.size(); ++i)
        EXPECT_EQ(marks[i / 64] >> i % 64 & 1, i < count && is_marked(i)) << i << " of " << count;
      std::ranges::fill(marks, ~uint64_t{0});
    };
    MarkErrors(golden, tested, limit, marks.data());
    expect_marked([&](size_t i) { return IsMarked(golden[i], tested[i], limit); });
    MarkNear(tested, 0.5, 0.25, marks.data());
    expect_marked([&](size_t i) { return std::abs(tested[i] - 0.5) <= 0.25; });
    using enum ElementType;
    for (const auto& [of_golden, of_tested] : {std::pair(kFloat64, kFloat64),
                                               {kFloat32, kFloat32},
                                               {kFloat16, kFloat16},
                                               {kBFloat16, kBFloat16},
                                               {kFloat32, kFloat16}}) {
      const Tensor a = MakeTensor(of_golden, {std::ssize(golden)}, golden);
      const Tensor b = MakeTensor(of_tested, {std::ssize(tested)}, tested);
      const PairBlock block{a.view.data, b.view.data, of_golden, of_tested, count};
      MarkErrors(block, limit, marks.data());
      expect_marked([&](size_t i) {
        return IsMarked(DecodeElement(a.view.type, block.Golden(i)), DecodeElement(b.view.type, block.Tested(i)),
                        limit);
      });
    }
  }
}

TEST_P(EveryTarget, MarksFloatsAtTheLimitAsDoublesWould) {
  for (const double scale : {1.0, 1e-41, 1e-36, 1e38}) {
    const ErrorLimit limit{{0.01, 0.01 * scale}, {0.1, 0.2 * scale}, 0.3 * scale, {2.5, 0.05 * scale}};
    const std::vector<double> values = NormalValues(kBlockElements, 3, scale);
    std::vector<float> golden(values.begin(), values.end());
    std::vector<float> tested = golden;
    // One in a word, since a single unsure element takes its whole word to the doubles.
    for (size_t i = 0; i < golden.size(); i += 65)
      tested[i] = static_cast<float>(golden[i] - std::copysign(limit.At(std::abs(golden[i])), golden[i]));
    std::array<uint64_t, kBlockElements / 64> marks{};
    MarkErrors({reinterpret_cast<const std::byte*>(golden.data()), reinterpret_cast<const std::byte*>(tested.data()),
                ElementType::kFloat32, ElementType::kFloat32, golden.size()},
               limit, marks.data());
    for (size_t i = 0; i < golden.size(); ++i)
      ASSERT_EQ(marks[i / 64] >> i % 64 & 1, IsMarked(golden[i], tested[i], limit)) << i << " at scale " << scale;
  }
}

TEST_P(EveryTarget, SeesEachErrorOfAPicture) {
  constexpr size_t kCount = 19;
  for (size_t place = 0; place < kCount; ++place) {
    std::vector<double> errors(kCount, 1);
    errors[place] = 3;
    errors[(place + 1) % kCount] = HUGE_VAL;
    errors[(place + 2) % kCount] = 2;
    errors[(place + 4) % kCount] = 0;
    std::vector<double> found(kCount);
    const ErrorTally tally = Subtract(errors, std::vector<double>(kCount), found.data());
    EXPECT_EQ(found, errors);
    EXPECT_EQ(std::tuple(tally.zeros, tally.finite, tally.largest_finite), std::tuple(1, kCount - 1, 3)) << place;
    std::vector<double> largest(kCount, 2);
    std::vector<double> rows(kCount, 6);
    KeepLarger(errors, 7, largest.data(), rows.data());
    for (size_t i = 0; i < kCount; ++i)
      EXPECT_EQ(std::pair(largest[i], rows[i]), errors[i] > 2 ? std::pair(errors[i], 7.0) : std::pair(2.0, 6.0)) << i;
    errors[(place + 3) % kCount] = NAN;
    EXPECT_EQ(CountAtLeast(errors, 2), 3) << place;
  }
}

TEST_P(EveryTarget, AgreesWithTheTwinOnRandomBits) {
  std::mt19937_64 random(7);
  for (const TypeInfo& info : AllTypes()) {
    std::vector<uint64_t> words(1200);
    for (uint64_t& word : words) word = random();
    SCOPED_TRACE(info.name);
    ExpectAsScalarTwin(TensorView::Dense(words.data(), info.type, {600}),
                       TensorView::Dense(&words[600], info.type, {600}), TestsFor(info.type).front());
  }
}

TEST_P(EveryTarget, AgreesWithTheTwinAtTheEndsOfTheRange) {
  for (const double scale : {1e-44, 1e-30, 1e-14, 1e16, 1e37}) {
    SCOPED_TRACE(scale);
    const std::vector<double> values = NormalValues(500, 1, scale);
    const Tensor golden = MakeTensor(ElementType::kFloat32, {500}, values);
    const Tensor tested = MakeTensor(ElementType::kFloat32, {500}, Mapped(values, [](double x) { return x * 1.01; }));
    ExpectAsScalarTwin(golden.view, tested.view, {Formula::kMeanScaled, 1e-2, 0, 128});
  }
}

TEST_P(EveryTarget, DecidesAsFloat64DoesAtTheThreshold) {
  const ElementTest test{Formula::kMeanScaled, 1e-3, 1e-3, 128};
  const Tensor golden = MakeTensor(ElementType::kFloat32, {8192}, NormalValues(8192, 1, 3));
  std::vector<double> tested(8192);
  for (int64_t i = 0; i < 8192; ++i) {
    const double g = std::abs(DecodeElement(ElementType::kFloat32, golden.view.Element(i)));
    const double factor = i % 2 == 0 ? 1e-3 : 0.128;
    tested[i] =
        std::copysign((g * (1 + factor / 2) + factor) / (1 - factor / 2), LoadAt<float>(golden.view.Element(i)));
  }
  const Tensor at_threshold = MakeTensor(ElementType::kFloat32, {8192}, tested);
  ExpectAsScalarTwin(golden.view, at_threshold.view, test);
  const Statistics statistics = MeasureVector(golden.view, at_threshold.view, test);
  EXPECT_NEAR(statistics.warn, 6144, 300);
  EXPECT_NEAR(statistics.fail, 2048, 300);
}

TEST_P(EveryTarget, FindsTheLargestErrorsAmongTiesAndRamps) {
  const int64_t count = 20000;
  const Tensor golden = MakeTensor(ElementType::kFloat32, {count}, std::vector<double>(count, 1));
  for (const auto error : {+[](int64_t i) { return i * 1e-4; }, +[](int64_t i) { return 3 - i * 1e-4; },
                           +[](int64_t i) { return i % 3 * 0.5; }, +[](int64_t i) { return i % 512 == 0 ? 2.0 : 1.0; },
                           +[](int64_t i) { return i % 1500 == 0 ? 1.0 : 0; }}) {
    std::vector<double> tested(count);
    for (int64_t i = 0; i < count; ++i) tested[i] = 1 + error(i);
    ExpectAsScalarTwin(golden.view, MakeTensor(ElementType::kFloat32, {count}, tested).view, {});
  }
}

}  // namespace
}  // namespace dumpdiff::testing
