#include "formats/io/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <mutex>
#include <utility>

#include "formats/core/scratch.h"
#include "formats/io/bus_guard.h"
#include "formats/io/page_dropper.h"

namespace dumpdiff {
namespace {

template <typename Work>
std::chrono::nanoseconds TimeOf(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

class MappedFile : public InputFile {
 public:
  MappedFile(void* address, const struct stat& status, std::string path, const IoPolicy& policy)
      : address_(static_cast<std::byte*>(address)),
        status_(status),
        path_(std::move(path)),
        padding_(policy.padding),
        windowed_(std::cmp_greater(status.st_size, policy.resident_limit)),
        may_read_(policy.read_limit > 0),
        guard_(std::in_place, address, status.st_size),
        dropper_({address_, static_cast<size_t>(status.st_size)}) {
    content_ = {address_, static_cast<size_t>(status.st_size)};
  }
  ~MappedFile() override {
    guard_.reset();  // before the addresses can be given to another mapping
    munmap(address_, content_.size() + padding_);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  void WillRead([[maybe_unused]] Bytes window) const override {
#ifdef MADV_POPULATE_READ
    if (!windowed_ || window.empty()) return;
    const size_t first = window.data() - address_;
    const size_t in_page = first % getpagesize();
    // One call instead of many faults. Old kernels refuse it, harmlessly.
    madvise(address_ + first - in_page, in_page + window.size(), MADV_POPULATE_READ);
#endif
  }

  // If the file has changed, the mapping serves as well, and CheckIntact tells.
  Copier CopierFor(size_t bytes, Bytes span) const override {
    constexpr size_t kLeastWorthOpening = size_t{32} << 10;
    if (!windowed_ || bytes < kLeastWorthOpening) return {};
    std::call_once(raced_, [&] { reading_is_quicker_ = may_read_ && IsReadingQuicker(); });
    if (const auto file = reading_is_quicker_ ? Reopen() : nullptr) {
      return [this, file](Bytes window, std::byte* to) {
        return ReadAt(*file, window.data() - address_, to, window.size());
      };
    }
    if (span.size() <= std::max(4 * bytes, kChunkSpanBytes)) return {};
    // Little of a wide span stays resident if it is dropped behind the copying.
    return [this, behind = std::make_shared<Trail>(this)](Bytes window, std::byte* to) {
      behind->ExtendOver(window);
      std::memcpy(to, window.data(), window.size());
      return true;
    };
  }

  void DoneReading(Bytes window) const override {
    if (windowed_) dropper_.DropSoon(window);
  }

  Status CheckIntact() const override {
    struct stat now {};
    if (stat(path_.c_str(), &now) != 0) return Fail("{}: the file was removed while it was read", path_);
    if (guard_->Tripped() || now.st_size < status_.st_size) {
      return Fail("{}: the file was cut short or became unreadable while it was read", path_);
    }
    if (now.st_ino != status_.st_ino || now.st_size != status_.st_size ||
        now.st_mtim.tv_sec != status_.st_mtim.tv_sec || now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
      return Fail("{}: the file was replaced or changed while it was read", path_);
    }
    return {};
  }

 private:
  class Trail {
   public:
    explicit Trail(const MappedFile* file) : file_(file) {}
    ~Trail() { file_->DoneReading(bytes_); }
    Trail(const Trail&) = delete;
    Trail& operator=(const Trail&) = delete;

    void ExtendOver(Bytes window) {
      constexpr ptrdiff_t kLongest = ptrdiff_t{8} << 20;
      if (bytes_.empty() || window.data() < bytes_.data() || window.data() - bytes_.data() > kLongest)
        file_->DoneReading(std::exchange(bytes_, window));
      bytes_ = {bytes_.data(), window.data() + window.size()};
    }

   private:
    const MappedFile* file_;
    Bytes bytes_;
  };

  std::shared_ptr<Descriptor> Reopen() const {
    auto file = std::make_shared<Descriptor>(Directory().OpenFile(path_, kInputFlags));
    struct stat now {};
    return fstat(file->Get(), &now) == 0 && now.st_ino == status_.st_ino ? file : nullptr;
  }

  // Mapping is far cheaper than copying where the page cache holds a file in large blocks, and dearer where it has
  // single pages or nothing. So the two race on a sample.
  bool IsReadingQuicker() const {
    const size_t size = std::min(std::clamp(content_.size() / 64, size_t{256} << 10, size_t{2} << 20), content_.size());
    const Bytes sample = content_.subspan((content_.size() - size) / 2, size);
    const std::shared_ptr<Descriptor> file = Reopen();
    if (!file) return false;
    const auto mapping = TimeOf([&] {
      constexpr size_t kLeastMappedByAFault = size_t{16} << 10;
      FaultIn(sample, kLeastMappedByAFault);
      dropper_.DropNow(sample);
    });
    const Scratch copy(size);
    std::memset(copy.Data(), 0, size);
    return TimeOf([&] { ReadAt(*file, sample.data() - address_, copy.Data(), size); }) < mapping;
  }

  std::byte* address_;
  struct stat status_;
  std::string path_;
  size_t padding_;
  bool windowed_;
  bool may_read_;
  std::optional<BusGuard> guard_;
  mutable PageDropper dropper_;
  mutable std::once_flag raced_;
  mutable bool reading_is_quicker_ = false;
};

}  // namespace

bool ReadAt(const Descriptor& file, size_t offset, std::byte* buffer, size_t size) {
  return std::cmp_equal(pread(file.Get(), buffer, size, static_cast<off_t>(offset)), size);
}

void FaultIn(Bytes span, size_t step) {
  if (span.empty()) return;
  const auto* bytes = reinterpret_cast<const volatile uint8_t*>(span.data());
  for (size_t at = 0; at < span.size(); at += step) static_cast<void>(bytes[at]);
  static_cast<void>(bytes[span.size() - 1]);
}

Result<std::shared_ptr<const InputFile>> MapFile(const Descriptor& file, const struct stat& status, std::string path,
                                                 const IoPolicy& policy) {
  const auto size = static_cast<size_t>(status.st_size);
  const bool populated = size <= std::min(policy.resident_limit, IoPolicy().resident_limit);
  void* address =
      mmap(nullptr, size + policy.padding, PROT_READ, MAP_PRIVATE | (populated ? MAP_POPULATE : 0), file.Get(), 0);
  if (address == MAP_FAILED) return SystemFailure(path, errno);
  // A file's last page ends in zeros, but one after that cannot be read.
  const size_t in_pages = (size + getpagesize() - 1) / getpagesize() * getpagesize();
  if (size + policy.padding > in_pages &&
      mmap(static_cast<std::byte*>(address) + in_pages, size + policy.padding - in_pages, PROT_READ,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    const int code = errno;
    munmap(address, size + policy.padding);
    return SystemFailure(path, code);
  }
  return std::make_shared<MappedFile>(address, status, std::move(path), policy);
}

}  // namespace dumpdiff
