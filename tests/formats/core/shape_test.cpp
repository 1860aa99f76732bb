#include "formats/core/shape.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace dumpdiff::testing {
namespace {

std::multiset<int64_t> FlatIndicesOf(const std::vector<Box>& boxes, const Shape& shape) {
  std::multiset<int64_t> indices;
  for (const Box& box : boxes) {
    for (int64_t i = 0; i < ElementCount(box.extent); ++i) {
      indices.insert(FlatIndexOf(box.offset, shape) + FlatIndexOf(CoordinatesOf(i, box.extent), shape));
    }
  }
  return indices;
}

TEST(Shapes, AReshapedBoxHoldsTheSameMemory) {
  const std::vector<Shape> shapes = {{48}, {6, 8}, {8, 6}, {2, 3, 8}, {4, 1, 12}, {2, 2, 3, 4}};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const Shape& from = shapes[random() % shapes.size()];
    const Shape& to = shapes[random() % shapes.size()];
    Box box;
    for (const int64_t extent : from) {
      box.offset.push_back(static_cast<int64_t>(random() % extent));
      box.extent.push_back(1 + static_cast<int64_t>(random() % (extent - box.offset.back())));
    }
    EXPECT_EQ(FlatIndicesOf(Reshaped(box, from, to), to), FlatIndicesOf({box}, from)) << round;
  }
}

}  // namespace
}  // namespace dumpdiff::testing
