#include "pipeline/engine/row.h"

#include <array>
#include <utility>

namespace dumpdiff {

std::string_view NameOf(Change change) {
  constexpr std::array<std::string_view, 6> kNames = {"", "new_failure", "still_failing", "fixed", "drifted", "added"};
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

std::string_view NameOf(Role role) {
  constexpr std::array<std::string_view, 7> kNames = {"",          "origin",  "inherited", "overwritten",
                                                      "bad_input", "unknown", "read_early"};
  return kNames[static_cast<size_t>(role)];
}

void Row::Skip(std::string why) {
  verdict = Verdict::kSkip;
  reason = std::move(why);
}

void Row::Exempt(std::string why) {
  Skip(std::move(why));
  exempt = true;
}

void Row::SetError(std::string why) {
  verdict = Verdict::kError;
  reason = std::move(why);
  compared = false;
  exempt = false;
  figures.reset();
  needed_tolerance.reset();
  diagnosis = {};
  waived.clear();
  offenders.clear();
}

}  // namespace dumpdiff
