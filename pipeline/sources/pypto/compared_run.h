// A run whose dumps are compared with those of other runs, rather than with goldens.
#pragma once

#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {

struct ComparedRun {
  RunLayout layout;
  RunInputs inputs;
  bool has_one_device = true;
};

// Nothing unless the path is a run or a folder of dumps.
std::optional<ComparedRun> FindComparedRun(const std::string& path);

// Lists the runs' inputs as `whats`, and loads their indexes, which say where a tile's valid shape ends and unrelated
// memory begins. One run's index serves those that have none.
void PrepareComparedRuns(std::span<ComparedRun> runs, std::span<const std::string> whats, StageClock& clock,
                         Findings& findings);

struct DumpIdentities {
  std::vector<uint32_t> order;    // of the items; repeats of a key are in the order in which the program issues them
  std::vector<std::string> keys;  // by item; empty if the header is damaged

  std::vector<std::string_view> KeysInOrder() const {
    std::vector<std::string_view> ordered;
    for (const uint32_t item : order) ordered.emplace_back(keys[item]);
    return ordered;
  }
};

DumpIdentities IdentifyDumps(const DumpListing& listing, bool by_device);

// Of a tile that `verify` cannot put in order, the stored bytes can still be compared with another run's.
LoadedTile LoadAsStored(const RunInputs& inputs, size_t item, const IoPolicy& policy);

}  // namespace dumpdiff
