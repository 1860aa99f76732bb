#include "pipeline/report/page_budget.h"

#include <algorithm>

namespace dumpdiff {
namespace {

bool Spend(size_t bytes, size_t& left) {
  if (bytes > left) return false;
  left -= bytes;
  return true;
}

size_t PageBytesOfNumbers(const std::vector<int64_t>& numbers) {
  size_t bytes = 0;
  for (int64_t number : numbers) {
    for (bytes += 2; number /= 10;) ++bytes;
  }
  return bytes;
}

template <typename Item, typename Cost>
void KeepAffordable(std::vector<Item>& items, size_t& left, Cost cost) {
  const auto unaffordable = [&](const Item& item) { return !Spend(cost(item), left); };
  items.erase(std::find_if(items.begin(), items.end(), unaffordable), items.end());
  items.shrink_to_fit();
}

}  // namespace

size_t PageBytesOf(std::string_view text) {
  size_t bytes = text.size() + 3;
  for (const char c : text) bytes += c == '<' ? 5 : c == '"' || c == '\\' || c == '\t' ? 1 : 0;
  return bytes;
}

void PageBudget::Trim(RunSummary& run) {
  for (size_t rank = 0; rank < for_lines_.size(); ++rank) {
    // One run of many must leave room for the later ones.
    const size_t allowed = runs_ == 1
                               ? for_lines_[rank]
                               : std::min(for_lines_[rank] / std::min<size_t>(runs_, 16) + 1000, for_lines_[rank]);
    size_t left = allowed;
    KeepAffordable(run.page_lines[rank], left, PageBytesOf);
    for_lines_[rank] -= allowed - left;
  }
  for (Cause& cause : run.causes) {
    const Portrait& portrait = cause.portrait;
    const size_t bytes = PageBytesOf(portrait.golden.cells) + PageBytesOf(portrait.tested.cells) +
                         PageBytesOf(portrait.error.cells) + PageBytesOfNumbers(cause.map.tiles) + 2000;
    if (pictured_.insert(cause.id).second && Spend(bytes, for_causes_)) continue;
    cause.portrait = {};
    cause.map = {};
  }
  KeepAffordable(run.pictures, for_pictures_,
                 [](const Picture& picture) { return picture.png.size() * 4 / 3 + PageBytesOf(picture.title); });
  if (runs_ > 1 && run.causes.empty()) run.timelines = {};
  KeepAffordable(run.timelines, for_timelines_,
                 [](const Timeline& timeline) { return PageBytesOfNumbers(timeline.tasks); });
}

}  // namespace dumpdiff
