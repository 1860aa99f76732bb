// What the file system says about files, without reading them. Times are nanoseconds since 1970.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "formats/io/directory.h"

namespace dumpdiff {

struct FileStamp {
  uint64_t bytes = 0;
  uint64_t sizes_digest = 0;  // of names and sizes, so a copy has the same
  uint64_t times_digest = 0;  // of names and times of change
  int64_t newest = 0;         // time of modification

  void Add(const FileStamp& other);
};

struct StampedFile {
  const std::string& folder;
  const std::string& name;
  uint64_t name_hash;  // its StableHash
  uint64_t size;
};

using StampedFileVisitor = std::function<void(const StampedFile&)>;

// The stamp of a file, or of all files below a folder, which are also shown to `visit`. `listings` gets that of the
// folder itself, if it could be listed.
FileStamp StampOf(const std::string& path, const StampedFileVisitor& visit = {}, Listings* listings = nullptr);

// 0 if there is no such file.
int64_t ModificationTime(const std::string& path);
int64_t Now();

// "2026-06-03T14:29:35.123Z"
std::string UtcText(int64_t time);

}  // namespace dumpdiff
