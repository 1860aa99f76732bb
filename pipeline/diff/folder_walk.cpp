#include "pipeline/diff/folder_walk.h"

#include <algorithm>
#include <map>

#include "formats/io/directory.h"

namespace dumpdiff {
namespace {

// Folders that link to each other can be reached on exponentially many paths.
constexpr int kMostPathsToAFolder = 256;

struct FolderWalker {
  const std::string& root;
  FolderId skipped;
  std::vector<std::string>& warnings;
  std::vector<WalkedFile> files;
  std::vector<FolderId> ancestors;
  std::map<FolderId, int> visits;

  void Enter(const std::string& relative) {
    const std::string path = JoinPath(root, relative);
    const FolderId id = IdOfFolder(path);
    if (id == skipped && id != FolderId{} && !ancestors.empty()) return;
    if (std::find(ancestors.begin(), ancestors.end(), id) != ancestors.end()) {
      return warnings.push_back(path + ": a circular link to a folder above it is not followed");
    }
    if (++visits[id] > kMostPathsToAFolder) {
      return files.push_back({relative, fmt::format("{}: more than {} links lead here", path, kMostPathsToAFolder)});
    }
    std::vector<std::string> folders;
    const Status listed = Directory(path).List([&](std::string_view name, bool is_folder) {
      if (name == ".git" || name.starts_with("._")) return;  // the latter are macOS's resource forks
      is_folder ? folders.push_back(JoinPath(relative, name)) : files.push_back({JoinPath(relative, name)});
    });
    if (!listed) files.push_back({relative, listed.error().message});
    std::sort(folders.begin(), folders.end());
    ancestors.push_back(id);
    for (const std::string& folder : folders) Enter(folder);
    ancestors.pop_back();
  }
};

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

// Without its leading zeros.
std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.data(), std::find_if_not(text.begin(), text.end(), IsDecimalDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::vector<WalkedFile> WalkFolder(const std::string& root, const std::string& skipped,
                                   std::vector<std::string>& warnings) {
  FolderWalker walker{root, IdOfFolder(skipped), warnings};
  walker.Enter("");
  return std::move(walker.files);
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
