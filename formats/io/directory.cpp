#include "formats/io/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <memory>

namespace dumpdiff {
namespace {

std::string_view WithoutTrailingSlashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

// Unlike a string, this allocates nothing for a file's name.
fmt::memory_buffer EndedByZero(std::string_view name) {
  fmt::memory_buffer copy;
  copy.append(name);
  copy.push_back('\0');
  return copy;
}

struct StreamCloser {
  void operator()(DIR* stream) const { closedir(stream); }
};

}  // namespace

Directory Directory::Held(std::string path) {
  // A process may be allowed only 256, and a sweep has many runs open.
  constexpr int kMostHeld = 32;
  static std::atomic<int> held = 0;
  Directory directory(std::move(path));
  if (held >= kMostHeld) return directory;
  Descriptor own = directory.OpenFile(".", O_RDONLY | O_DIRECTORY);
  if (own.Get() < 0) return directory;
  ++held;
  directory.descriptor_.reset(new Descriptor(std::move(own)), [](const Descriptor* descriptor) {
    delete descriptor;
    --held;
  });
  return directory;
}

Descriptor Directory::OpenFile(std::string_view name, int flags) const {
  flags |= O_CLOEXEC;
  return Descriptor(descriptor_ ? openat(descriptor_->Get(), EndedByZero(name).data(), flags)
                                : open(PathOf(name).c_str(), flags));
}

std::string Directory::PathOf(std::string_view name) const { return JoinPath(path_, name); }

std::optional<uint64_t> Directory::SizeOf(std::string_view name) const {
  struct stat status {};
  const int failure = descriptor_ ? fstatat(descriptor_->Get(), EndedByZero(name).data(), &status, 0)
                                  : stat(PathOf(name).c_str(), &status);
  return failure == 0 ? std::optional<uint64_t>(status.st_size) : std::nullopt;
}

Status Directory::List(const std::function<void(std::string_view, bool)>& visit,
                       std::vector<std::string>* broken_links) const {
  Descriptor own = OpenFile(".", O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, StreamCloser> stream(own.Get() < 0 ? nullptr : fdopendir(own.Get()));
  if (!stream) {
    const int error = errno;
    const bool dangles = error == ENOENT && PathExists(path_);
    return dangles ? Fail("{}: a dangling link", path_) : SystemFailure(path_, error);
  }
  const int handle = own.Release();
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) return errno == 0 ? Status{} : SystemFailure(path_, errno);
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    const bool unsure = entry->d_type == DT_UNKNOWN || entry->d_type == DT_LNK;
    struct stat status {};
    if (unsure && fstatat(handle, entry->d_name, &status, 0) != 0 && broken_links != nullptr) {
      broken_links->emplace_back(name);
    }
    visit(name, entry->d_type == DT_DIR || S_ISDIR(status.st_mode));
  }
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path += folder;
  if (!path.empty() && !path.ends_with('/')) path += '/';
  path += name;
  return path;
}

std::string BaseName(std::string_view path) {
  path = WithoutTrailingSlashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string ParentPath(std::string_view path) {
  path = WithoutTrailingSlashes(path);
  const std::string name = BaseName(path);
  if (name == "." || name == "..") return JoinPath(path, "..");
  path.remove_suffix(name.size());
  return path.empty() ? "." : std::string(WithoutTrailingSlashes(path));
}

std::string CanonicalPath(const std::string& path) {
  std::error_code error;
  const std::string canonical = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : std::string(WithoutTrailingSlashes(canonical));
}

bool IsFolder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

FolderId IdOfFolder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? FolderId(status.st_dev, status.st_ino) : FolderId{};
}

bool PathExists(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

std::vector<std::string> SubfolderNames(const std::string& path) {
  std::vector<std::string> names;
  const auto keep_folder = [&](std::string_view name, bool is_folder) {
    if (is_folder) names.emplace_back(name);
  };
  if (!Directory(path).List(keep_folder, &names)) return {};
  std::sort(names.begin(), names.end());
  return names;
}

bool IsPlainFileName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

}  // namespace dumpdiff
