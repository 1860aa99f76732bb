#include "pipeline/model/changes.h"

#include <algorithm>

namespace dumpdiff {

void Changes::NoteVanished(const std::string& key) {
  constexpr size_t kKept = 10;
  if (vanished_keys.size() == kKept && key >= vanished_keys.back()) return;
  vanished_keys.insert(std::upper_bound(vanished_keys.begin(), vanished_keys.end(), key), key);
  vanished_keys.resize(std::min(vanished_keys.size(), kKept));
}

void Changes::NoteFailingSince(const std::string& date) {
  if (!date.empty() && (failing_since.empty() || date < failing_since)) failing_since = date;
}

void Changes::Add(const Changes& other) {
  for (const auto count : {&Changes::new_failure, &Changes::still_failing, &Changes::fixed, &Changes::drifted,
                           &Changes::added, &Changes::worse, &Changes::flaky, &Changes::vanished,
                           &Changes::no_longer_compared, &Changes::no_longer_waived, &Changes::stale_runs}) {
    this->*count += other.*count;
  }
  NoteFailingSince(other.failing_since);
  for (const std::string& key : other.vanished_keys) NoteVanished(key);
}

}  // namespace dumpdiff
