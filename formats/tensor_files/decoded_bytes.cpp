#include "formats/tensor_files/decoded_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "formats/core/chunk.h"
#include "formats/io/page_dropper.h"

namespace dumpdiff {
namespace {

constexpr uint64_t kDecodingWindow = uint64_t{1} << 20;

class ScratchMapping : public Storage {
 public:
  ScratchMapping(void* address, size_t size) : address_(static_cast<std::byte*>(address)), size_(size) {}
  ~ScratchMapping() override { munmap(address_, size_); }
  ScratchMapping(const ScratchMapping&) = delete;
  ScratchMapping& operator=(const ScratchMapping&) = delete;

  Bytes Content() const { return {address_, size_}; }

  void DoneReading(Bytes window) const override { dropper_.DropSoon(window); }

 private:
  std::byte* address_;
  size_t size_;
  mutable PageDropper dropper_{Content()};
};

Descriptor OpenScratchFile(uint64_t size) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = JoinPath(folder != nullptr && *folder != '\0' ? folder : "/tmp", "dumpdiff.XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file.Get() < 0) return file;
  unlink(path.c_str());
  struct statvfs disk {};
  return fstatvfs(file.Get(), &disk) == 0 && disk.f_bavail * disk.f_frsize / 2 > size ? std::move(file) : Descriptor();
}

Status WriteToScratch(const Descriptor& file, uint64_t offset, Bytes bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        pwrite(file.Get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) return SystemFailure("cannot decode it to a file in $TMPDIR", errno);
    done += std::max<ssize_t>(written, 0);
  }
  return {};
}

Result<Payload> MapScratch(const Descriptor& file, uint64_t size) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.Get(), 0);
  if (address == MAP_FAILED) return SystemFailure("cannot map its decoded data", errno);
  const auto mapping = std::make_shared<ScratchMapping>(address, size);
  return Payload{mapping, mapping->Content()};
}

// A tile with long runs both in the order in which the view is stored and in row-major order.
Shape TileForCopying(const TensorView& view) {
  constexpr int64_t kRun = 1024;
  Shape tile(view.shape.size(), 1);
  std::vector<size_t> axes(tile.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  for (int order = 0; order < 2; ++order) {
    int64_t run = 1;
    for (const size_t axis : axes) {
      const int64_t extent = std::min(view.shape[axis], std::max<int64_t>(kRun / run, 1));
      tile[axis] = std::max(tile[axis], extent);
      run *= extent;
    }
    std::ranges::stable_sort(axes, {}, [&](size_t axis) { return view.strides[axis]; });
  }
  return tile;
}

Result<Payload> TransposeToFile(const Descriptor& file, const TensorView& view) {
  const Shape tile = TileForCopying(view);
  Shape grid = tile;
  for (size_t axis = 0; axis < grid.size(); ++axis) grid[axis] = (view.shape[axis] + tile[axis] - 1) / tile[axis];
  const size_t width = BytesOf(view.type);
  for (int64_t number = 0; number < ElementCount(grid); ++number) {
    Box box{CoordinatesOf(number, grid), tile};
    for (size_t axis = 0; axis < grid.size(); ++axis) box.offset[axis] *= tile[axis];
    box = Intersection(box, Box::Whole(view.shape));
    const TensorView part = view.Slice(box);
    const std::vector<std::byte> elements = DenseCopy(Chunk(part).View());
    int64_t run = 1;
    for (size_t axis = grid.size(); axis-- > 0;) {
      run *= box.extent[axis];
      if (box.extent[axis] < view.shape[axis]) break;
    }
    for (int64_t first = 0; first < part.Count(); first += run) {
      const int64_t place =
          FlatIndexOf(box.offset, view.shape) + FlatIndexOf(CoordinatesOf(first, box.extent), view.shape);
      const Status written = WriteToScratch(file, place * width, Bytes(elements).subspan(first * width, run * width));
      if (!written) return Forward(written);
    }
  }
  return MapScratch(file, view.Count() * width);
}

Result<Payload> DecodeToFile(const Descriptor& file, uint64_t size, const WindowFiller& fill) {
  std::vector<std::byte> buffer(kDecodingWindow);
  for (uint64_t offset = 0; offset < size; offset += kDecodingWindow) {
    const std::span<std::byte> window(buffer.data(), std::min(kDecodingWindow, size - offset));
    const Status done = fill(offset, window).and_then([&] { return WriteToScratch(file, offset, window); });
    if (!done) return Forward(done);
  }
  return MapScratch(file, size);
}

}  // namespace

Result<Payload> DecodeInWindows(uint64_t size, const WindowFiller& fill) {
  if (size > kMostDecodedBytesInMemory) {
    if (const Descriptor file = OpenScratchFile(size); file.Get() >= 0) return DecodeToFile(file, size, fill);
  }
  const auto memory = HeapBytes::Allocate(size);
  if (!memory) return Forward(memory);
  for (uint64_t offset = 0; offset < size; offset += kDecodingWindow) {
    const Status filled = fill(offset, {(*memory)->Data() + offset, std::min(kDecodingWindow, size - offset)});
    if (!filled) return Forward(filled);
  }
  return Payload{*memory, {(*memory)->Data(), size}};
}

bool IsSlowInRowOrder(const TensorView& view) {
  if (view.storage == nullptr || view.Span().size() <= kMostDecodedBytesInMemory) return false;
  size_t last = view.shape.size() - 1;
  while (last > 0 && view.shape[last] == 1) --last;
  return view.strides[last] * BytesOf(view.type) > 64 && view.Count() * BytesOf(view.type) > kMostDecodedBytesInMemory;
}

Result<Tensor> MadeDense(const Tensor& tensor) {
  const TensorView& view = tensor.view;
  const size_t width = BytesOf(view.type);
  const auto gather = [&](uint64_t offset, std::span<std::byte> window) {
    const std::byte* elements = view.Read(offset / width, window.size() / width, window.data());
    if (elements != window.data()) std::copy_n(elements, window.size(), window.data());
    if (view.storage != nullptr) view.storage->DoneReading(view.Span());
    return Status{};
  };
  const uint64_t size = view.Count() * width;
  const Descriptor file = IsSlowInRowOrder(view) ? OpenScratchFile(size) : Descriptor();
  const Result<Payload> dense = file.Get() >= 0 ? TransposeToFile(file, view) : DecodeInWindows(size, gather);
  if (!dense) return Forward(dense);
  return Tensor::In(dense->storage, dense->bytes.data(), view.type, view.shape);
}

}  // namespace dumpdiff
