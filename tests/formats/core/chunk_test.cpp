#include "formats/core/chunk.h"

#include <gtest/gtest.h>

#include <random>

#include "formats/io/input_file.h"
#include "tests/support/files.h"

namespace dumpdiff::testing {
namespace {

TEST(Chunk, HasTheElementsOfAnyViewOfAFileOrOfMemory) {
  std::mt19937_64 random(1);
  std::string bytes(size_t{6} << 20, '\0');
  for (size_t at = 0; at < bytes.size(); at += 8) StoreAt(reinterpret_cast<std::byte*>(&bytes[at]), random());
  const TempDir dir;
  const auto file = InputFile::Open(dir.Write("file", bytes)).value();
  const std::vector<std::pair<Shape, Shape>> layouts = {{{70001}, {1}},
                                                        {{37, 601}, {700, 1}},
                                                        {{1100, 67}, {1, 1200}},
                                                        {{16, 16}, {1, 16}},
                                                        {{3, 530, 35}, {30000, 1, 540}},
                                                        {{520, 3, 41}, {1, 600, 2000}},
                                                        {{900, 40, 1}, {1, 1000, 0}},
                                                        {{90, 90}, {400, 2}}};
  for (const ElementType type :
       {ElementType::kUint8, ElementType::kFloat16, ElementType::kFloat32, ElementType::kInt64}) {
    for (const auto& [shape, strides] : layouts) {
      for (const Storage* storage : std::initializer_list<const Storage*>{file.get(), nullptr}) {
        const TensorView view{file->Content().data() + 3, type, shape, strides, storage};
        EXPECT_TRUE(DenseCopy(Chunk(view).View()) == DenseCopy(view)) << NameOf(type) << ShapeText(shape);
      }
    }
  }
}

}  // namespace
}  // namespace dumpdiff::testing
