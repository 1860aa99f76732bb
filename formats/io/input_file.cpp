#include "formats/io/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "formats/io/bus_guard.h"

namespace dumpdiff {
namespace {

struct OpenedFile {
  Descriptor descriptor;
  struct stat status {};
};

constexpr int kInputFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY;  // opening a pipe must not wait for a writer

Result<OpenedFile> OpenRegular(const Directory& directory, const std::string& name) {
  OpenedFile file{directory.OpenFile(name, kInputFlags)};
  if (file.descriptor.Get() < 0 || fstat(file.descriptor.Get(), &file.status) != 0) {
    const int code = errno;
    return SystemFailure(directory.PathOf(name), code);
  }
  if (!S_ISREG(file.status.st_mode)) return Fail("{}: not a regular file", directory.PathOf(name));
  return file;
}

Status ReadFully(const OpenedFile& file, void* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t got = read(file.descriptor.Get(), static_cast<char*>(buffer) + done, size - done);
    if (got == 0) return Fail("the file was cut short while it was read");
    if (got < 0 && errno != EINTR) return SystemFailure("cannot read", errno);
    done += std::max<ssize_t>(got, 0);
  }
  return {};
}

class BufferedFile : public InputFile {
 public:
  // The buffer has a byte to spare, and is left uninitialised: clearing it would cost as much as the read.
  explicit BufferedFile(size_t size) : buffer_(std::allocator<std::byte>().allocate(size + 1)) {
    content_ = {buffer_, size};
  }
  ~BufferedFile() override { std::allocator<std::byte>().deallocate(buffer_, content_.size() + 1); }
  BufferedFile(const BufferedFile&) = delete;
  BufferedFile& operator=(const BufferedFile&) = delete;

  std::byte* Buffer() { return buffer_; }

 private:
  std::byte* buffer_;
};

// Null unless the file has just that size. Unlike read, pread takes nothing out of a pipe.
std::shared_ptr<const InputFile> ReadOfSize(const Directory& directory, const std::string& name, size_t size) {
  const Descriptor file = directory.OpenFile(name, kInputFlags);
  auto buffered = std::make_shared<BufferedFile>(size);
  return std::cmp_equal(pread(file.Get(), buffered->Buffer(), size + 1, 0), size) ? buffered : nullptr;
}

class MappedFile : public InputFile {
 public:
  MappedFile(void* address, const struct stat& status, std::string path, bool windowed)
      : address_(static_cast<std::byte*>(address)),
        status_(status),
        path_(std::move(path)),
        windowed_(windowed),
        guard_(std::in_place, address, status.st_size) {
    content_ = {address_, static_cast<size_t>(status.st_size)};
  }
  ~MappedFile() override {
    guard_.reset();  // before the addresses can be given to another mapping
    munmap(address_, content_.size());
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  void WillRead([[maybe_unused]] Bytes window) const override {
#ifdef MADV_POPULATE_READ
    Advise(window, 1, MADV_POPULATE_READ);  // one call instead of many faults; old kernels refuse it, harmlessly
#endif
  }

  // A fault also maps the pages around it, so those are dropped too.
  void DoneReading(Bytes window) const override { Advise(window, size_t{64} << 10, MADV_DONTNEED); }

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
  void Advise(Bytes window, size_t granule, int advice) const {
    if (!windowed_ || window.empty()) return;
    granule = std::max<size_t>(granule, getpagesize());
    const auto base = std::bit_cast<uintptr_t>(address_);
    const auto first = std::bit_cast<uintptr_t>(window.data());
    const size_t begin = std::max(first / granule * granule, base) - base;
    const size_t end = std::min((first + window.size() + granule - 1) / granule * granule - base, content_.size());
    madvise(address_ + begin, end - begin, advice);
  }

  std::byte* address_;
  struct stat status_;
  std::string path_;
  bool windowed_;
  std::optional<BusGuard> guard_;
};

}  // namespace

Result<std::shared_ptr<const InputFile>> InputFile::Open(const std::string& path, const IoPolicy& policy) {
  return Open(Directory(), path, policy);
}

Result<std::shared_ptr<const InputFile>> InputFile::Open(const Directory& directory, const std::string& name,
                                                         const IoPolicy& policy) {
  if (policy.expected_size > 0 && policy.expected_size <= policy.read_limit) {
    if (auto file = ReadOfSize(directory, name, policy.expected_size)) return file;
  }
  const Result<OpenedFile> file = OpenRegular(directory, name);
  if (!file) return Forward(file);
  const auto size = static_cast<size_t>(file->status.st_size);
  if (size <= policy.read_limit) {
    auto buffered = std::make_shared<BufferedFile>(size);
    const Status read = ReadFully(*file, buffered->Buffer(), size);
    if (!read) return Forward(directory.PathOf(name), read);
    return buffered;
  }
  const bool windowed = size > policy.resident_limit;
  const bool populated = !windowed && size <= IoPolicy().resident_limit;
  std::string path = directory.PathOf(name);
  void* address =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE | (populated ? MAP_POPULATE : 0), file->descriptor.Get(), 0);
  if (address == MAP_FAILED) return SystemFailure(path, errno);
  return std::make_shared<MappedFile>(address, file->status, std::move(path), windowed);
}

Result<std::string> ReadFileStart(const Directory& directory, const std::string& name, size_t limit) {
  const Result<OpenedFile> file = OpenRegular(directory, name);
  if (!file) return Forward(file);
  std::string start(std::min<size_t>(limit, file->status.st_size), '\0');
  const Status read = ReadFully(*file, start.data(), start.size());
  if (!read) return Forward(directory.PathOf(name), read);
  return start;
}

}  // namespace dumpdiff
