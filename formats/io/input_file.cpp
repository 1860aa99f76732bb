#include "formats/io/input_file.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "formats/core/scratch.h"
#include "formats/io/mapped_file.h"

namespace dumpdiff {
namespace {

struct OpenedFile {
  Descriptor descriptor;
  struct stat status {};
};

Result<OpenedFile> OpenRegular(const Directory& directory, std::string_view name) {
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
  // The buffer has a byte to spare.
  explicit BufferedFile(size_t size, size_t padding = 0) : buffer_(size + padding + 1) {
    content_ = {buffer_.Data(), size};
    std::fill_n(buffer_.Data() + size, padding, std::byte{0});
  }

  std::byte* Buffer() { return buffer_.Data(); }

 private:
  Scratch buffer_;
};

// Null unless the file has just that size. Unlike read, pread takes nothing out of a pipe.
std::shared_ptr<const InputFile> ReadOfSize(const Descriptor& file, size_t size, size_t padding) {
  if (file.Get() < 0) return nullptr;
  auto buffered = std::make_shared<BufferedFile>(size, padding);
  if (std::cmp_not_equal(pread(file.Get(), buffered->Buffer(), size + 1, 0), size)) return nullptr;
  return buffered;
}

// Unlike advice, a read fills the page cache in large blocks, which cost far less. This one copies nothing.
bool ReadIntoCache(const Descriptor& file, off_t first, off_t last) {
  const Descriptor nowhere = Directory().OpenFile("/dev/null", O_WRONLY);
  return sendfile(nowhere.Get(), file.Get(), &first, last - first) > 0;
}

}  // namespace

Result<std::shared_ptr<const InputFile>> InputFile::Open(const std::string& path, const IoPolicy& policy) {
  return Open(Directory(), path, policy);
}

Result<std::shared_ptr<const InputFile>> InputFile::Open(const Directory& directory, std::string_view name,
                                                         const IoPolicy& policy) {
  const Result<OpenedFile> file = OpenRegular(directory, name);
  if (!file) return Forward(file);
  const auto size = static_cast<size_t>(file->status.st_size);
  if (size <= policy.read_limit) {
    auto buffered = std::make_shared<BufferedFile>(size, policy.padding);
    const Status read = ReadFully(*file, buffered->Buffer(), size);
    if (!read) return Forward(directory.PathOf(name), read);
    return buffered;
  }
  return MapFile(file->descriptor, file->status, directory.PathOf(name), policy);
}

std::shared_ptr<const InputFile> InputFile::ReadPart(const Descriptor& file, size_t begin, size_t end) {
  if (file.Get() < 0) return nullptr;
  auto buffered = std::make_shared<BufferedFile>(end - begin);
  return ReadAt(file, begin, buffered->Buffer(), end - begin) ? buffered : nullptr;
}

void ReadTogether(std::span<ExpectedFile> files, const IoPolicy& policy) {
  std::vector<Descriptor> opened(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].size > 0 && files[i].size <= policy.read_limit)
      opened[i] = files[i].directory->OpenFile(files[i].name, kInputFlags);
  }
  for (size_t i = 0; i < files.size(); ++i) files[i].content = ReadOfSize(opened[i], files[i].size, policy.padding);
}

Descriptor OpenOfSize(const Directory& directory, std::string_view name, size_t size) {
  Result<OpenedFile> file = OpenRegular(directory, name);
  return file && std::cmp_equal(file->status.st_size, size) ? std::move(file->descriptor) : Descriptor();
}

Descriptor OpenToFetch(const Directory& directory, std::string_view name) {
  return directory.OpenFile(name, kInputFlags);
}

void Fetch(const Descriptor& file, double begin, double end) {
  // The kernel cuts each request to the device's read-ahead, which is seldom less than this.
  constexpr off_t kRequest = off_t{128} << 10;
  constexpr off_t kMostFetched = off_t{8} << 20;
  struct stat status {};
  if (fstat(file.Get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const auto size = static_cast<double>(status.st_size);
  const auto first = static_cast<off_t>(begin * size);
  const off_t last = std::min(static_cast<off_t>(end * size), first + kMostFetched);
  if (last - first > 2 * kRequest && ReadIntoCache(file, first, last)) return;
  for (off_t at = first, length = 0; at < last; at += length) {
    length = last - at < kRequest + kRequest / 8 ? last - at : kRequest;
    posix_fadvise(file.Get(), at, length, POSIX_FADV_WILLNEED);
  }
}

Result<std::string> ReadFileStart(const Directory& directory, std::string_view name, size_t limit) {
  const Result<OpenedFile> file = OpenRegular(directory, name);
  if (!file) return Forward(file);
  std::string start(std::min<size_t>(limit, file->status.st_size), '\0');
  const Status read = ReadFully(*file, start.data(), start.size());
  if (!read) return Forward(directory.PathOf(name), read);
  return start;
}

}  // namespace dumpdiff
