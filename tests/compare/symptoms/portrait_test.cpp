#include "compare/symptoms/portrait.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

Portrait PortraitOfErrors(const Shape& shape, const std::vector<double>& errors) {
  return MakePortrait(MakeTensor(ElementType::kFloat64, shape, std::vector<double>(errors.size())).view,
                      MakeTensor(ElementType::kFloat64, shape, errors).view, 0);
}

std::vector<int64_t> PicturedIndices(const Portrait& portrait) {
  constexpr size_t kCellLength = 17;
  std::vector<int64_t> indices;
  for (size_t cell = 0; cell < portrait.elements.size(); cell += kCellLength) {
    int64_t& index = indices.emplace_back();
    for (const char digit : portrait.elements.substr(cell, 3)) index = 64 * index + (digit - '0');
  }
  return indices;
}

TEST(Portrait, ShowsTheFirstOfTheLargestErrorsInEachCell) {
  std::mt19937 random(1);
  for (const Shape& shape : std::vector<Shape>{{}, {5}, {5001}, {3, 7}, {900, 1}, {2, 3000}, {3, 67, 201}}) {
    std::vector<double> errors(ElementCount(shape));
    for (double& error : errors) error = random() % 50 == 0 ? HUGE_VAL : static_cast<double>(random() % 4);
    const Portrait portrait = PortraitOfErrors(shape, errors);
    const int64_t width = portrait.width;
    const int64_t height = (std::ssize(errors) + width - 1) / width;
    std::map<std::pair<int64_t, int64_t>, int64_t> worst;
    for (int64_t i = 0; i < std::ssize(errors); ++i) {
      const std::pair cell(i / width * portrait.rows / height, i % width * portrait.columns / width);
      int64_t& kept = worst.try_emplace(cell, i).first->second;
      if (errors[i] > errors[kept]) kept = i;
    }
    std::vector<int64_t> expected;
    expected.reserve(worst.size());
    for (const auto& [cell, index] : worst) expected.push_back(index);
    EXPECT_EQ(PicturedIndices(portrait), expected) << ShapeText(shape);
  }
}

TEST(Portrait, CountsErrorsInTheirTwelveHighestDecades) {
  std::vector<double> errors(5000, 0);
  const std::vector<double> early = {5e-324, 1e-30, 2e-9, 2e-8, 0.1, 0.99, NAN, -HUGE_VAL};
  std::ranges::copy(early, errors.begin());
  errors.back() = -100;
  const Portrait portrait = PortraitOfErrors({5000}, errors);
  EXPECT_EQ(portrait.equal, 4991);
  EXPECT_EQ(portrait.nonfinite, 2);
  EXPECT_EQ(portrait.least_decade, -9);
  EXPECT_THAT(portrait.decades, ::testing::ElementsAre(3, 1, 0, 0, 0, 0, 0, 0, 2, 0, 0, 1));

  const Portrait tiny = PortraitOfErrors({2}, {5e-324, 2e-323});
  EXPECT_EQ(tiny.least_decade, -324);
  EXPECT_THAT(tiny.decades, ::testing::ElementsAre(1, 1));
}

}  // namespace
}  // namespace dumpdiff::testing
