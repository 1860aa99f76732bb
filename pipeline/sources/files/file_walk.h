#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

struct WalkedFile {
  std::string relative;
  std::string problem;  // why a folder could not be entered
};

// Everything below `root` that is no folder, in no particular order. Links are followed, but not in a circle, which
// gets a warning. The folder `skipped` is left out.
std::vector<WalkedFile> FilesBelow(const std::string& root, const std::string& skipped,
                                   std::vector<std::string>& warnings);

// As people count: step2 is before step10.
bool NaturallyBefore(std::string_view a, std::string_view b);

}  // namespace dumpdiff
