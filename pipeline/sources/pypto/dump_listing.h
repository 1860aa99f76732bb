// The dumps of a run, grouped by device and call-op magic and in order of time, all known from their names alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/core/arena.h"
#include "formats/io/directory.h"
#include "formats/pypto/dump_name.h"
#include "pipeline/model/nights.h"
#include "pipeline/model/stage_clock.h"
#include "pipeline/sources/pypto/run_layout.h"

namespace dumpdiff {

inline constexpr size_t kFilesWorthADescriptor = 16;

struct ListedDump {
  std::string_view name;  // points into the listing
  uint64_t size = 0;      // 0 if it is not known
  DumpName parsed;
  uint32_t folder = 0;
  bool on_pattern = true;
};

class DumpListing {
 public:
  // Fails if a folder cannot be listed or none holds a .tdump file.
  static Result<DumpListing> List(const std::vector<DumpFolder>& folders, StageClock& clock, Listings known = {});
  // Numbers the dumps. Nothing below may be used before.
  void GroupByCallop(StageClock& clock);

  size_t Size() const { return dumps_.size(); }
  const ListedDump& operator[](size_t item) const { return dumps_[item]; }
  const Directory& DirectoryOf(size_t item) const { return directories_[dumps_[item].folder]; }
  std::optional<int64_t> DeviceOf(size_t item) const { return devices_[dumps_[item].folder]; }
  // The folders that hold dumps.
  const std::vector<Directory>& Directories() const { return directories_; }

  // A group is the dumps of one call-op on one device.
  size_t GroupCount() const { return group_starts_.size() - 1; }
  size_t GroupOf(size_t item) const;
  size_t GroupBegin(size_t group) const { return group_starts_[group]; }
  size_t GroupEnd(size_t group) const { return group_starts_[group + 1]; }

  // The other dumps of the same task, inputs first, if they are not too far apart among those of its call-op.
  std::vector<size_t> OthersOfTask(size_t item) const;

  // The mean size of a few sampled dumps.
  uint64_t MeanFileSize() const;
  // Without the likeness.
  Sighting Sighted() const;

 private:
  Status AddDumpsIn(const Directory& folder, Listings& known);

  std::vector<Arena> names_ = std::vector<Arena>(1);
  std::vector<Directory> directories_;
  std::vector<std::optional<int64_t>> devices_;
  std::vector<ListedDump> dumps_;
  std::vector<size_t> group_starts_;
};

}  // namespace dumpdiff
