#include "formats/core/tensor_view.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace dumpdiff {
namespace {

class HeapStorage : public Storage {
 public:
  explicit HeapStorage(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}
  const std::byte* Data() const { return bytes_.data(); }

 private:
  std::vector<std::byte> bytes_;
};

// The trailing axes that can be walked with one stride.
struct InnerRun {
  int64_t length = 1;
  int64_t stride = 1;
  size_t first_axis = 0;
};

InnerRun InnerRunOf(const TensorView& view) {
  InnerRun run{.first_axis = view.shape.size()};
  for (; run.first_axis > 0; --run.first_axis) {
    const size_t axis = run.first_axis - 1;
    if (run.length == 1) {
      run.stride = view.shape[axis] == 1 ? 1 : view.strides[axis];
    } else if (view.shape[axis] != 1 && view.strides[axis] != run.length * run.stride) {
      break;
    }
    run.length *= view.shape[axis];
  }
  return run;
}

template <typename Word>
void GatherWords(const std::byte* from, int64_t stride, int64_t count, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) StoreAt(to + i * sizeof(Word), LoadAt<Word>(from + i * stride * sizeof(Word)));
}

// The rows of a tile in a large tensor are too short for the processor to see them coming.
constexpr int64_t kRunsAhead = 4;

void PrefetchRun(const std::byte* run, size_t bytes) { Prefetch(run, std::min<size_t>(bytes, 512)); }

void GatherRun(const std::byte* from, int64_t stride, int64_t count, size_t bytes, std::byte* to) {
  if (stride == 1) {
    std::memcpy(to, from, count * bytes);
  } else if (bytes == 1) {
    GatherWords<uint8_t>(from, stride, count, to);
  } else if (bytes == 2) {
    GatherWords<uint16_t>(from, stride, count, to);
  } else if (bytes == 4) {
    GatherWords<uint32_t>(from, stride, count, to);
  } else {
    GatherWords<uint64_t>(from, stride, count, to);
  }
}

}  // namespace

TensorView TensorView::Dense(const void* data, ElementType type, Shape shape, const Storage* storage) {
  Shape strides = RowMajorStrides(shape);
  return {static_cast<const std::byte*>(data), type, std::move(shape), std::move(strides), storage};
}

bool TensorView::IsDense() const {
  const InnerRun run = InnerRunOf(*this);
  return Count() == 0 || (run.first_axis == 0 && run.stride == 1);
}

Bytes TensorView::Span() const {
  if (Count() == 0) return {};
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return {data, static_cast<size_t>(last + 1) * BytesOf(type)};
}

TensorView TensorView::Slice(const Box& box) const {
  int64_t first = 0;
  for (size_t axis = 0; axis < shape.size() && !box.Empty(); ++axis) first += box.offset[axis] * strides[axis];
  return {data + first * BytesOf(type), type, box.extent, strides, storage};
}

const std::byte* TensorView::Element(int64_t flat_index) const {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 1;) {
    position += flat_index % shape[axis] * strides[axis];
    flat_index /= shape[axis];
  }
  if (!shape.empty()) position += flat_index * strides[0];
  return data + position * BytesOf(type);
}

const std::byte* TensorView::Read(int64_t flat_index, int64_t count, std::byte* buffer) const {
  if (count == 0) return data;
  const InnerRun run = InnerRunOf(*this);
  int64_t left_in_run = run.length - flat_index % run.length;
  if (run.stride == 1 && count <= left_in_run) return Element(flat_index);
  const size_t bytes = BytesOf(type);
  // The next run mostly lies one step further along the axis outside the runs, which spares the divisions.
  const int64_t runs_in_line = run.first_axis > 0 ? shape[run.first_axis - 1] : 1;
  const int64_t step = run.first_axis > 0 ? strides[run.first_axis - 1] * static_cast<int64_t>(bytes) : 0;
  for (int64_t done = 0; done < count;) {
    const int64_t number = (flat_index + done) / run.length;
    const std::byte* first = Element(number * run.length);
    const int64_t runs = runs_in_line - number % runs_in_line;
    for (int64_t i = 0; i < runs && done < count; ++i, done += left_in_run, left_in_run = run.length) {
      if (run.stride == 1 && i + kRunsAhead < runs) PrefetchRun(first + (i + kRunsAhead) * step, run.length * bytes);
      GatherRun(first + i * step + (run.length - left_in_run) * run.stride * bytes, run.stride,
                std::min(left_in_run, count - done), bytes, buffer + done * bytes);
    }
  }
  return buffer;
}

ReadWindow::ReadWindow(const TensorView& view) : storage_(view.storage), window_(view.Span()) {
  // Loading the gaps between the rows of a narrow slice would cost more than faulting the rows in.
  if (storage_ != nullptr && window_.size() <= 4 * view.Count() * BytesOf(view.type)) storage_->WillRead(window_);
}

ReadWindow::~ReadWindow() {
  if (storage_ != nullptr) storage_->DoneReading(window_);
}

Tensor Tensor::In(std::shared_ptr<const Storage> storage, const std::byte* data, ElementType type, Shape shape) {
  TensorView view = TensorView::Dense(data, type, std::move(shape), storage.get());
  return {std::move(view), std::move(storage)};
}

Tensor Tensor::Owning(std::vector<std::byte> elements, ElementType type, Shape shape) {
  auto storage = std::make_shared<const HeapStorage>(std::move(elements));
  const std::byte* data = storage->Data();
  return In(std::move(storage), data, type, std::move(shape));
}

std::vector<std::byte> DenseCopy(const TensorView& view) {
  std::vector<std::byte> copy(view.Count() * BytesOf(view.type));
  const std::byte* elements = view.Read(0, view.Count(), copy.data());
  if (!copy.empty() && elements != copy.data()) std::memcpy(copy.data(), elements, copy.size());
  return copy;
}

void Paste(const TensorView& tile, const Shape& offset, const Shape& shape, std::byte* target) {
  const TensorView place = TensorView::Dense(target, tile.type, shape).Slice({offset, tile.shape});
  const int64_t row = tile.shape.empty() ? 1 : tile.shape.back();
  for (int64_t first = 0; first < tile.Count(); first += row) {
    std::byte* to = target + (place.Element(first) - target);
    const std::byte* from = tile.Read(first, row, to);
    if (from != to) std::memcpy(to, from, row * BytesOf(tile.type));
  }
}

}  // namespace dumpdiff
