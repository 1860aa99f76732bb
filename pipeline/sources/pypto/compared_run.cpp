#include "pipeline/sources/pypto/compared_run.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

namespace dumpdiff {
namespace {

bool HoldsOnlyDumps(const std::string& folder) {
  bool only_dumps = true;
  bool any = false;
  const Status listed = Directory(folder).List([&](std::string_view name, bool is_folder) {
    const bool belongs = is_folder ? name.starts_with("device_") : name.ends_with(kDumpExtension);
    only_dumps = only_dumps && belongs;
    any = any || is_folder || ParseDumpName(name);
  });
  return listed && only_dumps && any;
}

Status LoadIndexes(std::span<ComparedRun> runs, StageClock& clock) {
  const auto own_or_lent = [&](const ComparedRun& run, std::string RunLayout::*path) {
    const auto lender =
        std::ranges::find_if(runs, [&](const ComparedRun& other) { return !(other.layout.*path).empty(); });
    return (run.layout.*path).empty() && lender != runs.end() ? lender->layout.*path : run.layout.*path;
  };
  std::vector<GoldenCatalog> catalogs;
  std::vector<std::string> about_goldens;
  for (ComparedRun& run : runs) {
    run.inputs.program->SetPath(own_or_lent(run, &RunLayout::program));
    const std::string folder = own_or_lent(run, &RunLayout::verify_folder);
    if (folder.empty()) continue;
    Result<GoldenCatalog> catalog = GoldenCatalog::Load(folder, clock, about_goldens);
    if (!catalog) return Forward(catalog);
    catalogs.push_back(std::move(*catalog));
  }
  for (size_t i = 0; i < catalogs.size(); ++i) {
    RunInputs& inputs = runs[i].inputs;
    inputs.catalog = std::make_unique<GoldenCatalog>(std::move(catalogs[i]));
    inputs.matcher = std::make_unique<GoldenMatcher>(*inputs.catalog, inputs.listing, *inputs.program);
  }
  return {};
}

}  // namespace

std::optional<ComparedRun> FindComparedRun(const std::string& path) {
  if (!IsFolder(path)) return std::nullopt;
  Result<RunLayout> layout = FindRunLayout({.run = path});
  const std::string name = BaseName(CanonicalPath(path));
  if (!layout && (name.starts_with("dump_tensor") || name.starts_with("device_") || HoldsOnlyDumps(path))) {
    layout = FindRunLayout({.dumps = path});
  }
  StageClock untimed;
  Result<DumpListing> listing = layout ? DumpListing::List(layout->dump_folders, untimed) : Forward(layout);
  if (!listing) return std::nullopt;
  listing->GroupByCallop(untimed);
  ComparedRun run{std::move(*layout), {std::move(*listing)}};
  const DumpListing& dumps = run.inputs.listing;
  run.has_one_device = dumps.DeviceOf(0) == dumps.DeviceOf(dumps.Size() - 1);  // they are sorted by device
  return run;
}

void PrepareComparedRuns(std::span<ComparedRun> runs, std::span<const std::string> whats, StageClock& clock,
                         Findings& findings) {
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const Directory& folder : runs[i].inputs.listing.Directories())
      findings.inputs.push_back({whats[i], folder.Path()});
    if (runs[i].layout.name == ".") continue;
    findings.warnings.push_back(
        fmt::format("of the {} folder, only the run {} is compared", whats[i], runs[i].layout.name));
  }
  if (Status loaded = LoadIndexes(runs, clock); !loaded)
    findings.warnings.push_back("tiles are compared with their padding, because " + loaded.error().message);
}

DumpIdentities IdentifyDumps(const DumpListing& listing, bool by_device) {
  DumpIdentities identities{std::vector<uint32_t>(listing.Size()), std::vector<std::string>(listing.Size())};
  std::vector<std::tuple<int64_t, uint32_t, uint64_t>> issued(listing.Size());
  tbb::parallel_for(size_t{0}, listing.Size(), [&](size_t item) {
    const Result<DumpHeader> header = ReadDumpHeader(listing.DirectoryOf(item), listing[item].name);
    if (!header || !listing[item].on_pattern) return;
    const DumpName& name = listing[item].parsed;
    identities.keys[item] = TileKey(by_device ? listing.DeviceOf(item) : std::nullopt, *header, name.operand);
    issued[item] = {name.seq, header->TaskWithoutFlags(), name.time_stamp};
  });
  std::iota(identities.order.begin(), identities.order.end(), 0);
  std::erase_if(identities.order, [&](uint32_t item) { return identities.keys[item].empty(); });
  // Not by time alone: cores finish in another order in each run.
  std::stable_sort(identities.order.begin(), identities.order.end(),
                   [&](uint32_t a, uint32_t b) { return issued[a] < issued[b]; });
  return identities;
}

LoadedTile LoadAsStored(const RunInputs& inputs, size_t item, const IoPolicy& policy) {
  LoadedTile tile = LoadDump(inputs, item, policy);
  if (!tile.obstacle || tile.obstacle->kind != ObstacleKind::kPartialNz) return tile;
  if (Result<Tensor> stored = DecodeDump(*tile.dump)) tile.tested = std::move(*stored);
  return tile;
}

}  // namespace dumpdiff
