#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/core/result.h"
#include "formats/io/descriptor.h"

namespace dumpdiff {

class Directory {
 public:
  // Holds no descriptor. With an empty path, any path is a name in it.
  explicit Directory(std::string path = "") : path_(std::move(path)) {}
  // Holds a descriptor, which spares the kernel a walk down the path for each file, unless many others do.
  static Directory Held(std::string path);

  // As openat.
  Descriptor OpenFile(std::string_view name, int flags) const;
  const std::string& Path() const { return path_; }
  std::string PathOf(std::string_view name) const;
  std::optional<uint64_t> SizeOf(std::string_view name) const;

  // In no particular order. A link to a folder counts as a folder. A link that cannot be followed counts as a file, and
  // is also added to `broken_links`.
  Status List(const std::function<void(std::string_view name, bool is_folder)>& visit,
              std::vector<std::string>* broken_links = nullptr) const;

 private:
  std::shared_ptr<const Descriptor> descriptor_;
  std::string path_;
};

struct ListedFile {
  std::string name;
  uint64_t size = 0;  // 0 if it is not known
};

// All entries of some folders, by path.
using Listings = std::map<std::string, std::vector<ListedFile>>;

std::string JoinPath(std::string_view folder, std::string_view name);
// The last component of the path and what is before it; trailing slashes are ignored.
std::string BaseName(std::string_view path);
std::string ParentPath(std::string_view path);
// Absolute and free of links, as far as the path exists.
std::string CanonicalPath(const std::string& path);
bool IsFolder(const std::string& path);
bool PathExists(const std::string& path);

// The device and the inode, which are the same by whichever links a folder is reached. Zeros if it is not there.
using FolderId = std::pair<uint64_t, uint64_t>;
FolderId IdOfFolder(const std::string& path);

// Sorted; none if `path` cannot be listed. A link that cannot be followed is among them, since it may be one.
std::vector<std::string> SubfolderNames(const std::string& path);

// Whether `name`, which came from a file, names something directly inside a folder.
bool IsPlainFileName(std::string_view name);

}  // namespace dumpdiff
