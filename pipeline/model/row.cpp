#include "pipeline/model/row.h"

#include <algorithm>
#include <array>

namespace dumpdiff {

std::string_view NameOf(Change change) {
  constexpr std::array<std::string_view, 8> kNames = {"",        "new_failure", "still_failing", "fixed",
                                                      "drifted", "added",       "worse",         "flaky"};
  return kNames[static_cast<size_t>(change)];
}

std::string_view NameOf(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"PASS", "FAIL", "SKIP", "ERROR"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string_view NameOf(RowKind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"tile", "merged", "tensor"};
  return kNames[static_cast<size_t>(kind)];
}

constexpr std::array<std::string_view, 7> kRoleNames = {"",          "origin",  "inherited", "overwritten",
                                                        "bad_input", "unknown", "read_early"};

std::string_view NameOf(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

Role RoleNamed(std::string_view name) {
  const size_t number = std::ranges::find(kRoleNames, name) - kRoleNames.begin();
  return number < kRoleNames.size() ? static_cast<Role>(number) : Role::kUnknown;
}

}  // namespace dumpdiff
