#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/element_type.h"
#include "formats/core/result.h"
#include "formats/core/shape.h"

namespace dumpdiff {

// The most that a chunk spans in memory, and so what a mapped file lets it keep resident.
inline constexpr size_t kChunkSpanBytes = size_t{16} << 20;

// What holds a tensor's bytes. Readers of a large mapped file announce each window, so that little of it is resident.
class Storage {
 public:
  virtual ~Storage() = default;
  virtual void WillRead(Bytes /*window*/) const {}
  // Copies a window, and returns whether it could.
  using Copier = std::function<bool(Bytes window, std::byte* to)>;
  // For windows of `bytes` together within `span`, where copying them is better than reading them in place.
  virtual Copier CopierFor(size_t /*bytes*/, Bytes /*span*/) const { return {}; }
  // The window stays readable; reading it again only costs page faults.
  virtual void DoneReading(Bytes /*window*/) const {}
  // Fails if what was read cannot be trusted, because the file changed meanwhile.
  virtual Status CheckIntact() const { return {}; }
};

// Little-endian elements of any alignment. It owns nothing.
struct TensorView {
  const std::byte* data = nullptr;
  ElementType type = ElementType::kFloat32;
  Shape shape;
  Shape strides;  // in elements, never negative
  const Storage* storage = nullptr;

  static TensorView Dense(const void* data, ElementType type, Shape shape, const Storage* storage = nullptr);

  int64_t Count() const { return ElementCount(shape); }
  bool IsDense() const;
  // From the first element to the end of the last.
  Bytes Span() const;
  TensorView Slice(const Box& box) const;
  const std::byte* Element(int64_t flat_index) const;

  // The `count` elements from `flat_index` on, in row-major order: in place where they are adjacent, else in `buffer`.
  const std::byte* Read(int64_t flat_index, int64_t count, std::byte* buffer) const;
};

// Announces a view to its storage for as long as it lives.
class ReadWindow {
 public:
  explicit ReadWindow(const TensorView& view);
  ~ReadWindow();
  ReadWindow(const ReadWindow&) = delete;
  ReadWindow& operator=(const ReadWindow&) = delete;

 private:
  const Storage* storage_;
  Bytes window_;
};

// What the type of a tensor's elements does not tell.
enum class Numbers : uint8_t {
  kReal,
  kComplex,  // the last axis holds the two parts
  kDecimal,  // read from a text of no stated type, and kept as float64
};

// A view that keeps its storage alive.
struct Tensor {
  TensorView view;
  std::shared_ptr<const Storage> storage;
  Numbers numbers = Numbers::kReal;

  // Dense elements at `data`, which lies inside `storage`.
  static Tensor In(std::shared_ptr<const Storage> storage, const std::byte* data, ElementType type, Shape shape);
  static Tensor Owning(std::vector<std::byte> elements, ElementType type, Shape shape);

  Tensor Slice(const Box& box) const { return {view.Slice(box), storage}; }
  Status CheckIntact() const { return storage ? storage->CheckIntact() : Status{}; }
  // Whether the file still reaches the last element. What is cut off reads as zeros, so any other byte spares asking.
  bool IsUncut() const { return (view.Count() > 0 && view.Span().back() != std::byte{0}) || CheckIntact(); }
};

// The elements in row-major order.
std::vector<std::byte> DenseCopy(const TensorView& view);

// Copies `tile` into the dense tensor of `shape` at `target`, with its first element at `offset`. It must fit.
void Paste(const TensorView& tile, const Shape& offset, const Shape& shape, std::byte* target);

}  // namespace dumpdiff
