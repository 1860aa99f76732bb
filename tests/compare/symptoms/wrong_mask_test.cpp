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

}  // namespace
}  // namespace dumpdiff::testing
