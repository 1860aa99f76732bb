// Where two sides have the same tensors in the same order under other names, a few --map flags would pair them.
#pragma once

#include <string>
#include <vector>

namespace dumpdiff {

struct Renaming {
  std::string tested;
  std::string golden;  // the same, if the name pairs already
};

// The fewest maps found that rename all as given; none if that takes more than a handful.
std::vector<std::string> MapsFor(const std::vector<Renaming>& wanted);

}  // namespace dumpdiff
