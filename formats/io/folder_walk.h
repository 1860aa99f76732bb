#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

struct WalkedFolder {
  std::string path;
  std::string relative;   // empty for the root
  bool circular = false;  // a link to a folder above it, which is not listed again
  Status listed;
  std::vector<std::string> files;       // in no particular order
  std::vector<std::string> subfolders;  // sorted; the walk goes on into those that the visitor leaves here
};

struct WalkOptions {
  std::string skipped;              // a folder that is not visited
  std::optional<int> deepest;       // the root has depth 0. With a limit, circles of links are followed down to it.
  bool tries_broken_links = false;  // as subfolders, which then cannot be listed; they are among the files too
  bool parallel = false;            // else depth first, in order of names
};

// Visits the root and the folders below it, through links too. Returns whether it came to the skipped one.
bool WalkFolders(const std::string& root, const WalkOptions& options, const std::function<void(WalkedFolder&)>& visit);

}  // namespace dumpdiff
