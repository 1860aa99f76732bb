#pragma once

#include <optional>
#include <string>

namespace dumpdiff {

// How many cores the control groups of this process let it keep busy, rounded up; nothing if they set no limit.
// A container with such a limit still sees all cores of its host. `root` is put in front of every path.
std::optional<int> CoresOfQuota(const std::string& root = "");

}  // namespace dumpdiff
