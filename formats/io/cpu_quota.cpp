#include "formats/io/cpu_quota.h"

#include <algorithm>
#include <climits>
#include <fstream>

#include "formats/io/directory.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// Files in /proc and /sys state no true size.
std::string TextOfKernelFile(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

bool NamesCpuController(std::string_view list) {
  while (!list.empty()) {
    if (TakeUntil(',', list) == "cpu") return true;
  }
  return false;
}

// The process's group in the hierarchy of version 2, or in that of version 1 which has the cpu controller.
std::optional<std::string_view> OwnGroup(std::string_view groups, bool is_version_2) {
  while (!groups.empty()) {
    std::string_view line = TakeUntil('\n', groups);
    TakeUntil(':', line);
    const std::string_view controllers = TakeUntil(':', line);
    if (is_version_2 ? controllers.empty() : NamesCpuController(controllers)) return line;
  }
  return std::nullopt;
}

int64_t CoresOfGroup(const std::string& folder, bool is_version_2) {
  const std::string text = is_version_2 ? TextOfKernelFile(folder + "/cpu.max")
                                        : TextOfKernelFile(folder + "/cpu.cfs_quota_us") + ' ' +
                                              TextOfKernelFile(folder + "/cpu.cfs_period_us");
  std::string_view rest = text;
  const int64_t quota = ParseInteger(Trim(TakeUntil(' ', rest))).value_or(0);
  const int64_t period = ParseInteger(Trim(rest)).value_or(0);
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : INT_MAX;
}

}  // namespace

std::optional<int> CoresOfQuota(const std::string& root) {
  const std::string groups = TextOfKernelFile(root + "/proc/self/cgroup");
  const std::string mounts = TextOfKernelFile(root + "/proc/self/mountinfo");
  int64_t least = INT_MAX;
  for (std::string_view rest = mounts; !rest.empty();) {
    // "36 25 0:31 <mounted group> <mount point> <options>... - <type> <source> <options>"
    std::string_view line = TakeUntil('\n', rest);
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string_view::npos;
    const bool is_version_1 =
        line.find(" - cgroup ") != std::string_view::npos && NamesCpuController(line.substr(line.rfind(' ') + 1));
    const std::optional<std::string_view> own = OwnGroup(groups, is_version_2);
    if (!own || !(is_version_1 || is_version_2)) continue;
    for (int skipped = 0; skipped < 3; ++skipped) TakeUntil(' ', line);
    const std::string_view mounted = TakeUntil(' ', line);
    std::string folder = root + std::string(TakeUntil(' ', line));
    std::string_view below = own->starts_with(mounted) ? own->substr(mounted.size()) : "";
    for (least = std::min(least, CoresOfGroup(folder, is_version_2)); !below.empty();) {
      folder = JoinPath(folder, TakeUntil('/', below));
      least = std::min(least, CoresOfGroup(folder, is_version_2));
    }
  }
  return least < INT_MAX ? std::optional(static_cast<int>(least)) : std::nullopt;
}

}  // namespace dumpdiff
