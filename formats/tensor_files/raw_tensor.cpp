#include "formats/tensor_files/raw_tensor.h"

namespace dumpdiff {

Result<TensorFile> ReadRawTensor(const ReaderInput& input) {
  if (!input.options.dtype) return Fail("a raw file does not record its type; name it with --dtype");
  const ElementType element = *input.options.dtype;
  const size_t size = input.Content().size();
  if (!input.options.shape && size % BytesOf(element) != 0) {
    return Fail("truncated: its {} bytes are not a whole number of {} elements", size, NameOf(element));
  }
  // Devices pack two 4-bit elements into a byte, and NumPy does not.
  const bool has_four_bits =
      element == ElementType::kInt4 || element == ElementType::kFloat4E2M1 || element == ElementType::kFloat4E1M2;
  const bool packed = has_four_bits && (!input.options.shape ||
                                        CheckedElementCount(*input.options.shape) != std::ssize(input.Content()));
  const StoredType type{element, packed ? Packing::kNibbles : Packing::kPlain};
  const auto count = static_cast<int64_t>(packed ? 2 * size : size / BytesOf(element));
  const auto load = [file = input.file, type, shape = input.options.shape.value_or(Shape{count})] {
    return DenseTensorIn({file, file->Content()}, type, shape);
  };
  return TensorFile{{{.load = load, .lacks_shape = !input.options.shape}}};
}

}  // namespace dumpdiff
