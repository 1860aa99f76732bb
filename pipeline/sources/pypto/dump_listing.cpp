#include "pipeline/sources/pypto/dump_listing.h"

#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "formats/io/listing_parts.h"
#include "pipeline/model/parallel_parts.h"

namespace dumpdiff {
namespace {

constexpr size_t kNamesInATask = 1024;

// What is sorted in the place of a dump, which is slow to move.
struct Rank {
  uint64_t group = 0;  // the device's place among all, whether the name is on the pattern, and the call-op
  uint64_t time_stamp = 0;
  const ListedDump* dump = nullptr;
};

}  // namespace

Status DumpListing::AddDumpsIn(const Directory& folder, Listings& known) {
  const auto add = [&](std::string_view kept_name, uint64_t size) {
    if (kept_name.ends_with(kDumpExtension))
      dumps_.push_back({kept_name, size, {}, static_cast<uint32_t>(directories_.size())});
  };
  if (const auto listing = known.extract(folder.Path())) {
    if (dumps_.empty()) dumps_.reserve(listing.mapped().size());
    for (const ListedFile& file : listing.mapped()) add(names_.front().KeepText(file.name), file.size);
    return {};
  }
  std::vector<ListingPart> parts(CountListingParts(folder, tbb::this_task_arena::max_concurrency()));
  if (parts.size() > 1)
    ForEachInParallel(parts.size(), 1, [&](size_t part) { parts[part] = ListPart(folder, part, parts.size()); });
  if (parts.size() == 1 || !FitTogether(parts))
    return folder.List([&](std::string_view name, bool /*is_folder*/) { add(names_.front().KeepText(name), 0); });
  if (dumps_.empty()) dumps_ = LargeRoom<ListedDump>(parts.size() * parts.front().names.size() * 9 / 8);
  for (ListingPart& part : parts) {
    for (const std::string_view name : part.names) add(name, 0);
    names_.push_back(std::move(part.arena));
  }
  return {};
}

Result<DumpListing> DumpListing::List(const std::vector<DumpFolder>& folders, StageClock& clock, Listings known) {
  const StageClock::Scope reading(clock, Stage::kList);
  DumpListing listing;
  for (const DumpFolder& folder : folders) {
    const size_t before = listing.dumps_.size();
    const Status listed = listing.AddDumpsIn(Directory(folder.path), known);
    if (!listed) return Forward("cannot list the dumps", listed);
    const size_t found = listing.dumps_.size() - before;
    if (found == 0) continue;
    listing.directories_.push_back(found >= kFilesWorthADescriptor ? Directory::Held(folder.path)
                                                                   : Directory(folder.path));
    listing.devices_.push_back(folder.device);
  }
  if (listing.dumps_.empty()) {
    return Fail("no dumps: looked for *{} in {}{}", kDumpExtension, folders.empty() ? "" : folders.front().path,
                folders.size() > 1 ? fmt::format(" and {} more folders", folders.size() - 1) : "");
  }
  return listing;
}

void DumpListing::GroupByCallop(StageClock& clock) {
  const StageClock::Scope sorting(clock, Stage::kSortNames);
  std::vector<std::optional<int64_t>> devices = devices_;
  std::ranges::sort(devices);
  std::vector<Rank> ranks = LargeVector<Rank>(dumps_.size());
  ForEachInParallel(dumps_.size(), kNamesInATask, [&](size_t item) {
    ListedDump& dump = dumps_[item];
    const std::optional<DumpName> parsed = ParseDumpName(dump.name);
    dump.parsed = parsed.value_or(DumpName{});
    dump.on_pattern = parsed.has_value();
    const uint64_t device = std::ranges::lower_bound(devices, devices_[dump.folder]) - devices.begin();
    ranks[item] = {(2 * device + (dump.on_pattern ? 1 : 0)) << 32 | dump.parsed.callop, dump.parsed.time_stamp, &dump};
  });
  SortInParallel(ranks, [](const Rank& a, const Rank& b) {
    if (a.group != b.group) return a.group < b.group;
    if (a.time_stamp != b.time_stamp) return a.time_stamp < b.time_stamp;
    return std::tie(a.dump->parsed.operand, a.dump->name, a.dump->folder) <
           std::tie(b.dump->parsed.operand, b.dump->name, b.dump->folder);
  });
  std::vector<ListedDump> sorted = LargeVector<ListedDump>(ranks.size());
  ForEachInParallel(ranks.size(), kNamesInATask, [&](size_t item) { sorted[item] = *ranks[item].dump; });
  dumps_ = std::move(sorted);
  for (size_t item = 0; item < ranks.size(); ++item) {
    if (item == 0 || ranks[item].group != ranks[item - 1].group) group_starts_.push_back(item);
  }
  group_starts_.push_back(dumps_.size());
}

size_t DumpListing::GroupOf(size_t item) const {
  return std::upper_bound(group_starts_.begin(), group_starts_.end(), item) - group_starts_.begin() - 1;
}

std::vector<size_t> DumpListing::OthersOfTask(size_t item) const {
  constexpr size_t kFurthest = 2048;
  const ListedDump& own = dumps_[item];
  const std::string_view task = own.name.substr(0, own.name.find('_') + 1);
  const auto is_of_task = [&](size_t other) {
    return dumps_[other].parsed.seq == own.parsed.seq && dumps_[other].name.starts_with(task);
  };
  const size_t group = GroupOf(item);
  // A task's inputs are dumped together, and so are its outputs. Others may come in between.
  std::vector<size_t> others;
  const auto gather = [&](int step, size_t room, bool crosses) {
    bool has_crossed = !crosses;
    for (size_t distance = 1; distance <= std::min(room, kFurthest); ++distance) {
      const size_t other = item + step * distance;
      const bool belongs = is_of_task(other);
      if (has_crossed &&
          (!belongs || (dumps_[other].parsed.operand.is_output != own.parsed.operand.is_output) != crosses))
        return;
      if (!belongs) continue;
      others.push_back(other);
      has_crossed |= dumps_[other].parsed.operand.is_output != own.parsed.operand.is_output;
    }
  };
  gather(-1, item - GroupBegin(group), own.parsed.operand.is_output);
  gather(1, GroupEnd(group) - 1 - item, !own.parsed.operand.is_output);
  std::sort(others.begin(), others.end());
  return others;
}

Sighting DumpListing::Sighted() const {
  Sighting sighting{.devices = std::ssize(std::set(devices_.begin(), devices_.end()))};
  sighting.execution = tbb::parallel_reduce(
      tbb::blocked_range(dumps_.begin(), dumps_.end(), kNamesInATask), uint64_t{0},
      [](const auto& dumps, uint64_t marks) {
        for (const ListedDump& dump : dumps) marks += ExecutionMarkOf(dump.name);
        return marks;
      },
      std::plus());
  return sighting;
}

uint64_t DumpListing::MeanFileSize() const {
  const size_t samples = std::min<size_t>(dumps_.size(), 7);
  uint64_t total = 0;
  for (size_t sample = 0; sample < samples; ++sample) {
    const size_t item = sample * dumps_.size() / samples;
    total += dumps_[item].size > 0 ? dumps_[item].size : DirectoryOf(item).SizeOf(dumps_[item].name).value_or(0);
  }
  return total / std::max<size_t>(samples, 1);
}

}  // namespace dumpdiff
