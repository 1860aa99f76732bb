// What the readers of the single formats share. A new format is one reader and one line in format_table.cpp.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

inline constexpr size_t kMaxTensorsInFile = 1'000'000;
inline constexpr size_t kMaxNesting = 64;

// What a format is recognised by.
struct FileStart {
  static constexpr size_t kBytes = 4096;

  std::string_view name;
  std::string_view text;  // the first kBytes
};

// With its dot; empty if the name has none.
std::string_view ExtensionOf(std::string_view name);

// A reader's errors leave out the path, which OpenTensorFile adds.
struct ReaderInput {
  std::string path;
  std::shared_ptr<const InputFile> file;
  ReadOptions options;

  Bytes Content() const { return file->Content(); }
};

// A tensor that is already decoded, or the reason why it cannot be.
TensorEntry ReadyEntry(std::string name, Result<Tensor> tensor, std::string note = "");

// Memory that is left uninitialised, so only the pages that are written cost anything.
class HeapBytes : public Storage {
 public:
  static Result<std::shared_ptr<HeapBytes>> Allocate(uint64_t size);
  explicit HeapBytes(std::byte* data) : data_(data) {}
  ~HeapBytes() override;
  HeapBytes(const HeapBytes&) = delete;
  HeapBytes& operator=(const HeapBytes&) = delete;

  std::byte* Data() const { return data_; }

 private:
  std::byte* data_;
};

// Bytes and what keeps them alive.
struct Payload {
  std::shared_ptr<const Storage> storage;
  Bytes bytes;
};

enum class Packing : uint8_t {
  kPlain,
  kComplex,  // pairs of elements, which become a last axis of 2
  kNibbles,  // two elements a byte, low nibble first
};

struct StoredType {
  ElementType element = ElementType::kUint8;
  Packing packing = Packing::kPlain;

  // Fails on a shape that no tensor can have.
  Result<uint64_t> BytesFor(const Shape& shape) const;
  std::string Note() const;
};

// The row-major tensor that fills `payload` exactly. It is not copied, unless it must be unpacked.
Result<Tensor> DenseTensorIn(const Payload& payload, StoredType type, Shape shape);

// A copy with the bytes of each element reversed.
Result<Tensor> FromBigEndian(Tensor tensor);

}  // namespace dumpdiff
