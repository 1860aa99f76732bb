#include "formats/io/file_stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "formats/io/folder_walk.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1000000000;
constexpr int kDeepestStamped = 3;

int64_t NanosecondsOf(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec);
}

uint64_t Mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

// Returns the size. The digests are sums, so the order of a listing does not matter.
uint64_t AddFile(int folder, const char* name, uint64_t name_hash, FileStamp& stamp) {
  struct stat status {};
  fstatat(folder, name, &status, 0);  // a file that is gone counts as empty
  stamp.Add({static_cast<uint64_t>(status.st_size), Mixed(name_hash, status.st_size),
             Mixed(Mixed(name_hash, NanosecondsOf(status.st_mtim)), NanosecondsOf(status.st_ctim)),
             NanosecondsOf(status.st_mtim)});
  return status.st_size;
}

// Returns its entries.
std::vector<ListedFile> AddFolder(WalkedFolder& folder, uint64_t path_hash, const StampedFileVisitor& visit,
                                  FileStamp& stamp) {
  for (std::string_view rest = folder.relative; !rest.empty();)
    path_hash = Mixed(path_hash, StableHash(TakeUntil('/', rest)));
  const Descriptor handle = Directory(folder.path).OpenFile(".", O_RDONLY | O_DIRECTORY);
  std::vector<ListedFile> entries;
  entries.reserve(folder.files.size() + folder.subfolders.size());
  for (std::string& name : folder.files) {
    const uint64_t name_hash = StableHash(name);
    const uint64_t size = AddFile(handle.Get(), name.c_str(), Mixed(path_hash, name_hash), stamp);
    if (visit) visit({folder.path, name, name_hash, size});
    entries.push_back({std::move(name), size});
  }
  for (const std::string& name : folder.subfolders) entries.push_back({name});
  if (!folder.listed) stamp.times_digest += Mixed(path_hash, 1);
  return entries;
}

}  // namespace

void FileStamp::Add(const FileStamp& other) {
  bytes += other.bytes;
  sizes_digest += other.sizes_digest;
  times_digest += other.times_digest;
  newest = std::max(newest, other.newest);
}

FileStamp StampOf(const std::string& path, const StampedFileVisitor& visit, Listings* listings) {
  FileStamp stamp;
  const uint64_t name_hash = StableHash(BaseName(path));
  if (IsFolder(path)) {
    WalkFolders(path, {.deepest = kDeepestStamped}, [&](WalkedFolder& folder) {
      std::vector<ListedFile> entries = AddFolder(folder, name_hash, visit, stamp);
      if (listings != nullptr && folder.listed && folder.relative.empty()) (*listings)[path] = std::move(entries);
    });
  } else {
    AddFile(AT_FDCWD, path.c_str(), name_hash, stamp);
  }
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
