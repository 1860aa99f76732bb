#include "pipeline/sources/pypto/tile_generations.h"

#include <algorithm>
#include <set>

#include "pipeline/judge/latest_writes.h"

namespace dumpdiff {

void SortAsWritten(std::span<const TileRecord> records, TileItems& items) {
  std::sort(items.begin(), items.end(), [&](size_t a, size_t b) {
    return std::tie(records[a].root_run, records[a].time_stamp, a) <
           std::tie(records[b].root_run, records[b].time_stamp, b);
  });
}

bool DropEarlierIterations(std::span<const TileRecord> records, TileItems& items) {
  const TileRecord& last = records[items.back()];
  const auto first_of_last =
      std::find_if(items.rbegin(), items.rend(), [&](size_t item) {
        return records[item].root_run != last.root_run || records[item].output->loops != last.output->loops;
      }).base();
  std::set<Shape> new_offsets;
  for (auto item = first_of_last; item != items.end(); ++item) {
    if (!records[*item].box.Empty()) new_offsets.insert(records[*item].box.offset);
  }
  if (new_offsets.empty()) return false;
  for (auto item = items.begin(); item != first_of_last; ++item) new_offsets.erase(records[*item].box.offset);
  if (!new_offsets.empty()) return false;
  items.erase(items.begin(), first_of_last);
  return true;
}

std::vector<TileItems> RunningGenerations(std::span<const TileRecord> records, const TileItems& items) {
  std::vector<TileItems> generations;
  TileItems current;
  std::optional<LatestWrites> running;
  for (const size_t item : items) {
    const TileRecord& tile = records[item];
    if (tile.IsRunning()) {
      if (!running) running.emplace();
      running->Write(item, tile.box);
    } else if (running && !running->Overlapping(tile.box).empty()) {
      generations.push_back(std::exchange(current, {}));
      running.reset();
    }
    current.push_back(item);
  }
  if (running) generations.push_back(std::move(current));
  return generations;
}

}  // namespace dumpdiff
