#include "compare/symptoms/wrong_mask.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

TEST(WrongMask, CountsAnyRangeOverMixedRightAndWrongPages) {
  constexpr int64_t kPage = kBlockElements;
  constexpr int64_t kCount = 4 * kPage + 100;
  std::mt19937 random(1);
  std::vector<double> wrong(kCount);
  for (int64_t i = 0; i < kCount; ++i) wrong[i] = i / kPage == 1 || (i / kPage != 2 && random() % 2 == 0) ? 1 : 0;
  const WrongMask mask(MakeTensor(ElementType::kFloat32, {kCount}, std::vector<double>(kCount)).view,
                       MakeTensor(ElementType::kFloat32, {kCount}, wrong).view, {});
  std::vector<int64_t> places;
  for (int64_t page = 0; page <= 4 * kPage; page += kPage) {
    for (const int64_t step : {-65, -64, -1, 0, 1, 63, 64, 100}) places.push_back(std::max<int64_t>(page + step, 0));
  }
  for (const int64_t begin : places) {
    for (const int64_t end : places) {
      if (begin >= end) continue;
      ASSERT_EQ(mask.CountIn(begin, end), std::reduce(wrong.begin() + begin, wrong.begin() + end))
          << begin << ' ' << end;
    }
  }
}

TEST(WrongMask, TellsApartIntegersThatAreTheSameDouble) {
  const std::vector<int64_t> golden(1500, int64_t{1} << 60);
  std::vector<int64_t> tested = golden;
  const std::vector<int64_t> wrong = {3, 700, 1499};
  for (const int64_t place : wrong) ++tested[place];
  const WrongMask mask(TensorView::Dense(golden.data(), ElementType::kInt64, {1500}),
                       TensorView::Dense(tested.data(), ElementType::kInt64, {1500}), {});
  EXPECT_EQ(mask.Spread(10), wrong);
}

}  // namespace
}  // namespace dumpdiff::testing
