#include "formats/io/file_stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <ctime>
#include <vector>

#include "formats/io/directory.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1000000000;
constexpr int kDeepestStamped = 4;  // which also ends circles of links

int64_t NanosecondsOf(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec);
}

uint64_t Mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

// The digests are sums, so the order of a listing does not matter.
void AddFile(int folder, const char* name, uint64_t name_hash, FileStamp& stamp) {
  struct stat status {};
  fstatat(folder, name, &status, 0);  // a file that is gone counts as empty
  stamp.Add({static_cast<uint64_t>(status.st_size), Mixed(name_hash, status.st_size),
             Mixed(Mixed(name_hash, NanosecondsOf(status.st_mtim)), NanosecondsOf(status.st_ctim))});
}

void AddFolder(const std::string& path, uint64_t path_hash, int depth, FileStamp& stamp) {
  std::vector<std::string> subfolders;
  {
    const Directory directory(path);
    const Descriptor handle = directory.OpenFile(".", O_RDONLY | O_DIRECTORY);
    const Status listed = directory.List([&](std::string_view name, bool is_folder) {
      if (is_folder) subfolders.emplace_back(name);
      if (!is_folder) AddFile(handle.Get(), std::string(name).c_str(), Mixed(path_hash, StableHash(name)), stamp);
    });
    if (!listed) stamp.times_digest += Mixed(path_hash, 1);
  }
  for (const std::string& name : subfolders) {
    if (depth < kDeepestStamped) AddFolder(JoinPath(path, name), Mixed(path_hash, StableHash(name)), depth + 1, stamp);
  }
}

}  // namespace

void FileStamp::Add(const FileStamp& other) {
  bytes += other.bytes;
  sizes_digest += other.sizes_digest;
  times_digest += other.times_digest;
}

FileStamp StampOf(const std::string& path) {
  FileStamp stamp;
  const uint64_t name_hash = StableHash(BaseName(path));
  IsFolder(path) ? AddFolder(path, name_hash, 1, stamp) : AddFile(AT_FDCWD, path.c_str(), name_hash, stamp);
  return stamp;
}

int64_t ModificationTime(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? NanosecondsOf(status.st_mtim) : 0;
}

int64_t Now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::string UtcText(int64_t time) {
  const std::time_t seconds = time / kNanosecondsPerSecond;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  return fmt::format("{}.{:03}Z", text.data(), time % kNanosecondsPerSecond / 1000000);
}

}  // namespace dumpdiff
