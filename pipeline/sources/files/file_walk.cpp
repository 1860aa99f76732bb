#include "pipeline/sources/files/file_walk.h"

#include <algorithm>
#include <map>

#include "formats/io/directory.h"
#include "formats/io/folder_walk.h"

namespace dumpdiff {
namespace {

// Folders that link to each other can be reached on exponentially many paths.
constexpr int kMostPathsToAFolder = 256;

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

// Takes a number from the start of `text`, and returns it without its leading zeros.
std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.data(), std::find_if_not(text.begin(), text.end(), IsDecimalDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::vector<WalkedFile> FilesBelow(const std::string& root, const std::string& skipped,
                                   std::vector<std::string>& warnings) {
  std::vector<WalkedFile> files;
  std::map<FolderId, int> visits;
  const auto is_ignored = [](const std::string& name) {
    return name == ".git" || name.starts_with("._");  // the latter are macOS's resource forks
  };
  WalkFolders(root, {.skipped = skipped}, [&](WalkedFolder& folder) {
    if (folder.circular)
      return warnings.push_back(folder.path + ": a circular link to a folder above it is not followed");
    if (++visits[IdOfFolder(folder.path)] > kMostPathsToAFolder) {
      folder.subfolders.clear();
      return files.push_back(
          {folder.relative, fmt::format("{}: more than {} links lead here", folder.path, kMostPathsToAFolder)});
    }
    std::erase_if(folder.subfolders, is_ignored);
    for (const std::string& name : folder.files) {
      if (!is_ignored(name)) files.push_back({JoinPath(folder.relative, name)});
    }
    if (!folder.listed) files.push_back({folder.relative, folder.listed.error().message});
  });
  return files;
}

bool NaturallyBefore(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (IsDecimalDigit(left.front()) && IsDecimalDigit(right.front())) {
      const std::string_view x = TakeDigits(left);
      const std::string_view y = TakeDigits(right);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else if (left.front() != right.front()) {
      return left.substr(0, 1) < right.substr(0, 1);
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

}  // namespace dumpdiff
