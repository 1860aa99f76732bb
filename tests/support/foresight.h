// Holds the files that a run's source would fetch ahead against those that its dumps then need.
#pragma once

#include <set>
#include <string>

namespace dumpdiff::testing {

// Names of the tiles' goldens, which count as foreseen if they are fetched no later than their dump's call-op.
struct Foresight {
  std::set<std::string> foreseen;
  std::set<std::string> overlooked;
  std::set<std::string> in_vain;
};

Foresight ForesightOf(const std::string& run_folder);

}  // namespace dumpdiff::testing
