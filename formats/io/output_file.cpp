#include "formats/io/output_file.h"

#include <fcntl.h>

#include <cstdio>
#include <filesystem>

namespace dumpdiff {

void ThrowWriteError(std::string_view action, const std::string& path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), fmt::format("cannot {} {}", action, path));
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666)) {
  if (descriptor_.Get() < 0) ThrowWriteError("create", path_);
}

void OutputFile::Write(std::string_view bytes) {
  WriteAt(written_, bytes);
  written_ += bytes.size();
}

void OutputFile::WriteAt(uint64_t position, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(descriptor_.Get(), bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) ThrowWriteError("write", path_);
    bytes.remove_prefix(done);
    position += done;
  }
}

void OutputFile::Resize(uint64_t size) {
  if (ftruncate(descriptor_.Get(), static_cast<off_t>(size)) != 0) ThrowWriteError("write", path_);
}

void OutputFile::Close() {
  if (close(descriptor_.Release()) != 0) ThrowWriteError("write", path_);
}

void WriteFile(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.Write(bytes);
  file.Close();
}

void WriteFileInPieces(const std::string& path, const std::function<void(const TextSink&)>& produce) {
  constexpr size_t kBytesInAWrite = size_t{128} << 10;
  OutputFile file(path);
  std::string pending;
  produce([&](std::string_view piece) {
    if (pending.append(piece).size() < kBytesInAWrite) return;
    file.Write(pending);
    pending.clear();
  });
  file.Write(pending);
  file.Close();
}

void ReplaceFile(const std::string& path, std::string_view bytes) {
  const std::string partial = fmt::format("{}.{}.partial", path, getpid());
  try {
    WriteFile(partial, bytes);
    if (std::rename(partial.c_str(), path.c_str()) != 0) ThrowWriteError("replace", path);
  } catch (const std::system_error&) {
    unlink(partial.c_str());
    throw;
  }
}

void BeginWriteback(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  sync_file_range(file.Get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void CreateFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw std::system_error(error, "cannot create the folder " + path);
}

}  // namespace dumpdiff
