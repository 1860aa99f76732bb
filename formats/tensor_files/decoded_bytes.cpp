#include "formats/tensor_files/decoded_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>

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

  void DoneReading(Bytes window) const override {
    constexpr size_t kFaultAround = size_t{64} << 10;
    if (window.empty()) return;
    const size_t first = window.data() - address_;
    const size_t begin = (std::max(first, kFaultAround) / kFaultAround - 1) * kFaultAround;
    madvise(address_ + begin, std::min(first + window.size() + kFaultAround, size_) - begin, MADV_DONTNEED);
  }

 private:
  std::byte* address_;
  size_t size_;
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

Result<Payload> DecodeToFile(const Descriptor& file, uint64_t size, const WindowFiller& fill) {
  std::vector<std::byte> buffer(kDecodingWindow);
  for (uint64_t offset = 0; offset < size; offset += kDecodingWindow) {
    std::span<std::byte> window(buffer.data(), std::min(kDecodingWindow, size - offset));
    if (Status filled = fill(offset, window); !filled) return Forward(filled);
    while (!window.empty()) {
      const ssize_t written = write(file.Get(), window.data(), window.size());
      if (written < 0 && errno != EINTR) return SystemFailure("cannot decode it to a file in $TMPDIR", errno);
      window = window.subspan(std::max<ssize_t>(written, 0));
    }
  }
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.Get(), 0);
  if (address == MAP_FAILED) return SystemFailure("cannot map its decoded data", errno);
  const auto mapping = std::make_shared<ScratchMapping>(address, size);
  return Payload{mapping, mapping->Content()};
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

Result<Tensor> MadeDense(const Tensor& tensor) {
  const TensorView& view = tensor.view;
  const size_t width = BytesOf(view.type);
  const auto gather = [&](uint64_t offset, std::span<std::byte> window) {
    const std::byte* elements = view.Read(offset / width, window.size() / width, window.data());
    if (elements != window.data()) std::copy_n(elements, window.size(), window.data());
    if (view.storage != nullptr) view.storage->DoneReading(view.Span());
    return Status{};
  };
  const Result<Payload> dense = DecodeInWindows(view.Count() * width, gather);
  if (!dense) return Forward(dense);
  return Tensor::In(dense->storage, dense->bytes.data(), view.type, view.shape);
}

}  // namespace dumpdiff
