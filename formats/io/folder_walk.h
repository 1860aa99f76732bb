#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/io/directory.h"

namespace dumpdiff {

struct WalkedFolder {
  std::string path;
  std::string relative;   // empty for the root
  bool circular = false;  // a link to a folder above it, which is not listed again
  FolderId id;            // zeros if it is not there, or the walk had no need of it
  Status listed;
  std::vector<std::string> files;       // in no particular order
  std::vector<std::string> subfolders;  // sorted; the walk goes on into those that the visitor leaves here
};

struct WalkOptions {
  std::string skipped;              // a folder that is not visited
  std::optional<int> deepest;       // the root has depth 0. With a limit, circles of links are followed down to it.
  bool tries_broken_links = false;  // as subfolders, which then cannot be listed; they are among the files too
  bool parallel = false;            // else depth first, in order of names
  std::function<bool(FolderId above, FolderId folder)> enters;  // without it, every folder is entered
};

// Visits the root and the folders below it, through links too. Returns whether it came to the skipped one.
bool WalkFolders(const std::string& root, const WalkOptions& options, const std::function<void(WalkedFolder&)>& visit);

// Calls `look` on any thread for each path to a folder, but for paths that go round a circle or from which no path
// leads to a folder for which it returns true. The search may begin anew, after a call of `forget`. Fails if links make
// far more paths than there are folders. Returns whether it came to the skipped one.
Result<bool> SearchFolders(const std::string& root, const std::string& skipped,
                           const std::function<bool(WalkedFolder&)>& look, const std::function<void()>& forget);

}  // namespace dumpdiff
