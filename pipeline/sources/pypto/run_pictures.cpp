#include "pipeline/sources/pypto/dumped_run.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace dumpdiff {
namespace {

constexpr size_t kMostTilesMapped = 4000;
constexpr size_t kMostTasksShown = 20000;
constexpr size_t kMostCausesLinked = 200;

Mark MarkOf(const DumpedRun& run, const Tracing& tracing, size_t item) {
  if (const Role role = tracing.RoleOf(item); role != Role::kNone)
    return role == Role::kInherited ? Mark::kInherited : Mark::kOrigin;
  return run.records[item].state <= ValueState::kNotCompared ? Mark::kNotCompared : Mark::kRight;
}

// Cuts the list to `limit`, dropping the mildest marks first, evenly spaced. Returns how many were dropped.
template <typename Marked>
int64_t ThinOut(std::vector<Marked>& all, size_t limit) {
  const size_t before = all.size();
  for (size_t mark = 0; all.size() > limit; ++mark) {
    const auto has_mark = [&](const Marked& each) { return static_cast<size_t>(each.mark) == mark; };
    const auto marked = static_cast<size_t>(std::count_if(all.begin(), all.end(), has_mark));
    const size_t excess = std::min(marked, all.size() - limit);
    size_t seen = 0;
    std::erase_if(all, [&](const Marked& each) { return has_mark(each) && (++seen * excess) % marked < excess; });
  }
  return static_cast<int64_t>(before - all.size());
}

const MergedTensor* MergedTensorOf(const DumpedRun& run, size_t item) {
  if (item >= run.records.size()) return &run.MergedAt(item);
  const TileRecord& tile = run.records[item];
  const auto found = std::find_if(run.merged.begin(), run.merged.end(), [&](const MergedTensor& tensor) {
    if (tensor.is_running && tile.output) return std::ranges::find(tensor.items, item) != tensor.items.end();
    return tensor.header.raw_magic == tile.raw_magic && tensor.header.address == tile.address &&
           tensor.device == run.inputs.listing.DeviceOf(item) && tensor.RawShape() == tile.layout->shape;
  });
  return found == run.merged.end() ? nullptr : &*found;
}

Shape FinestAxes(const Shape& shape, const Shape& tile) {
  Shape axes(shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  std::stable_sort(axes.begin(), axes.end(),
                   [&](int64_t a, int64_t b) { return shape[a] / tile[a] > shape[b] / tile[b]; });
  axes.resize(std::min<size_t>(axes.size(), 2));
  std::sort(axes.begin(), axes.end());
  return axes;
}

// Row, column, height and width.
Shape Flattened(const Box& box, const Shape& axes) {
  const bool flat = axes.size() == 1;
  return {flat ? 0 : box.offset[axes[0]], box.offset[axes.back()], flat ? 1 : box.extent[axes[0]],
          box.extent[axes.back()]};
}

struct ShownTask {
  int32_t core;
  Ticks ticks;
  Mark mark;
  bool has_output = false;
  const std::string* cause = nullptr;
};

Timeline TimelineOf(std::optional<int64_t> device, std::vector<ShownTask> tasks) {
  // Right inputs say nothing of a task.
  for (ShownTask& task : tasks) task.mark = std::max(task.mark, task.has_output ? Mark::kRight : Mark::kNotCompared);
  Timeline timeline{DeviceText(device), {}, ThinOut(tasks, kMostTasksShown)};
  int64_t start = INT64_MAX;
  for (const ShownTask& task : tasks) start = std::min(start, task.ticks.start);
  timeline.tasks.reserve(4 * tasks.size());
  timeline.start = start;
  std::map<const std::string*, int64_t> numbers;
  for (const ShownTask& task : tasks) {
    if (task.cause != nullptr && (numbers.size() < kMostCausesLinked || numbers.contains(task.cause))) {
      const auto [entry, added] = numbers.try_emplace(task.cause, std::ssize(numbers));
      if (added) timeline.causes.push_back(*task.cause);
      timeline.blames.push_back(entry->second);
    } else if (task.mark >= Mark::kInherited) {
      timeline.blames.push_back(-1);
    }
    timeline.tasks.insert(timeline.tasks.end(),
                          {task.core, task.ticks.start - start, task.ticks.Length(), static_cast<int64_t>(task.mark)});
  }
  return timeline;
}

}  // namespace

TileMap TileMapAround(const DumpedRun& run, const Tracing& tracing, size_t item) {
  struct ShownPiece {
    const Box* box;
    Mark mark;
  };
  const MergedTensor* tensor = MergedTensorOf(run, item);
  if (tensor == nullptr || tensor->pieces.empty() || tensor->header.raw_shape.empty()) return {};
  std::vector<size_t> wrong = tensor->wrong_items;
  std::sort(wrong.begin(), wrong.end());
  const Role role_of_whole = tracing.RoleOf(run.ItemOf(*tensor));
  std::vector<ShownPiece> pieces;
  for (const Piece& piece : tensor->pieces) {
    Mark mark = MarkOf(run, tracing, piece.item);
    if (mark < Mark::kInherited && role_of_whole != Role::kNone &&
        std::binary_search(wrong.begin(), wrong.end(), piece.item)) {
      mark = role_of_whole == Role::kOrigin ? Mark::kOrigin : Mark::kInherited;
    }
    pieces.push_back({&piece.box, mark});
  }
  TileMap map{tensor->name, FinestAxes(tensor->RawShape(), tensor->pieces.front().box.extent)};
  map.left_out = ThinOut(pieces, kMostTilesMapped);
  const Shape whole = Flattened(Box::Whole(tensor->RawShape()), map.axes);
  map.extent = {whole[2], whole[3]};
  if (item < run.records.size()) map.example = Flattened(run.records[item].box, map.axes);
  for (const ShownPiece& piece : pieces) {
    for (const int64_t number : Flattened(*piece.box, map.axes)) map.tiles.push_back(number);
    map.tiles.push_back(static_cast<int64_t>(piece.mark));
  }
  return map;
}

std::vector<Timeline> TimelinesOf(const DumpedRun& run, const Tracing& tracing, std::span<const HeldRow> held) {
  std::vector<const HeldRow*> rows(held.empty() ? 0 : run.records.size());
  for (const HeldRow& row : held) {
    if (row.item < rows.size() && (row.is_wrong || row.role != Role::kNone)) rows[row.item] = &row;
  }
  std::vector<Timeline> timelines;
  std::vector<ShownTask> tasks;
  const DumpListing& listing = run.inputs.listing;
  for (size_t item = 0; item < listing.Size(); ++item) {
    const TileRecord& tile = run.records[item];
    if (tile.execution.Length() > 0) {
      // The operands of a task are listed together.
      if (tasks.empty() || tasks.back().core != tile.core || tasks.back().ticks.start != tile.execution.start) {
        tasks.push_back({tile.core, tile.execution, Mark::kRight});
      }
      ShownTask& task = tasks.back();
      const HeldRow* row = rows.empty() ? nullptr : rows[item];
      const Mark mark = row != nullptr && row->role == Role::kNone ? Mark::kOrigin : MarkOf(run, tracing, item);
      if (mark > task.mark && row != nullptr) task.cause = row->cause;
      task.mark = std::max(task.mark, mark);
      task.has_output |= listing[item].parsed.operand.is_output;
    }
    const bool ends_device = item + 1 == listing.Size() || listing.DeviceOf(item + 1) != listing.DeviceOf(item);
    if (ends_device && !tasks.empty())
      timelines.push_back(TimelineOf(listing.DeviceOf(item), std::exchange(tasks, {})));
  }
  return timelines;
}

}  // namespace dumpdiff
