#include "pipeline/sources/pypto/run_diff_source.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {
namespace {

struct ComparedRun {
  RunLayout layout;
  RunInputs inputs;
  bool has_one_device = true;
};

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

struct DumpIdentities {
  std::vector<uint32_t> order;    // of the items; repeats of a key are in the order in which the program issues them
  std::vector<std::string> keys;  // by item; empty if the header is damaged

  std::vector<std::string_view> KeysInOrder() const {
    std::vector<std::string_view> ordered;
    for (const uint32_t item : order) ordered.emplace_back(keys[item]);
    return ordered;
  }
};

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

// Of a tile that `verify` cannot put in order, the stored bytes can still be compared with another run's.
LoadedTile LoadAsStored(const RunInputs& inputs, size_t item, const IoPolicy& policy) {
  LoadedTile tile = LoadDump(inputs, item, policy);
  if (!tile.obstacle || tile.obstacle->kind != ObstacleKind::kPartialNz) return tile;
  if (Result<Tensor> stored = DecodeDump(*tile.dump)) tile.tested = std::move(*stored);
  return tile;
}

class RunDiffSource : public Source {
 public:
  RunDiffSource(ComparedRun golden, ComparedRun tested) : golden_(std::move(golden)), tested_(std::move(tested)) {}

  Status List() override {
    for (const auto& [run, what] : {std::pair(&golden_, "golden"), {&tested_, "tested"}}) {
      for (const Directory& folder : run->inputs.listing.Directories())
        findings.inputs.push_back({what, folder.Path()});
      if (run->layout.name == ".") continue;
      findings.warnings.push_back(fmt::format("of the {} folder, only the run {} is compared", what, run->layout.name));
    }
    if (Status loaded = LoadIndexes(context->clock); !loaded) {
      findings.warnings.push_back("tiles are compared with their padding, because " + loaded.error().message);
    }
    return {};
  }

  Plan Group() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    PairDumps();
    sighting = tested_.inputs.listing.Sighted();
    return {pairs_.size(), 2 * tested_.inputs.listing.MeanFileSize()};
  }

  void DecodeAndPair(Item& item) override {
    using enum ObstacleKind;
    const Pairing& dumps = pairs_[item.number];
    const LoadedTile golden = dumps.golden ? LoadAsStored(golden_.inputs, *dumps.golden, context->io) : LoadedTile{};
    const LoadedTile tested = dumps.tested ? LoadAsStored(tested_.inputs, *dumps.tested, context->io) : LoadedTile{};
    item.bytes_read = golden.bytes_read + tested.bytes_read;
    const LoadedTile& tile = dumps.tested ? tested : golden;
    Pair& pair = item.pairs.emplace_back(
        PairOfTile((dumps.tested ? tested_ : golden_).inputs, dumps.tested.value_or(dumps.golden.value_or(0)), tile));
    const auto is_damaged = [](const LoadedTile& side) { return side.obstacle && side.obstacle->kind == kDamaged; };
    if (is_damaged(golden) || is_damaged(tested)) {
      pair.golden = tl::unexpected(Obstacle{
          kDamaged, is_damaged(golden) ? "golden " + golden.obstacle->words : "tested " + tested.obstacle->words});
    } else if (golden.match.IsUntouched() && tested.match.IsUntouched()) {
      pair.golden = tl::unexpected(UntouchedOperand());
    } else if ((dumps.golden && !golden.tested) || (dumps.tested && !tested.tested)) {
      pair.golden = tl::unexpected(*(golden.obstacle ? golden : tested).obstacle);
    } else {
      pair.golden = golden.tested ? Side(*golden.tested) : tl::unexpected(OnlyTested());
      if (tested.tested) pair.tested = *tested.tested;
    }
    pair.manner.advises = true;
    if (tile.match.golden != nullptr && tile.match.golden->IsRunning())
      pair.manner.remark_on_fail = "; an atomic output depends on the order of the tasks";
  }

  Review Conclude(std::span<const Row> held) override {
    findings.notes.emplace_back("Two PyPTO runs: their dumps are paired by what each tensor is");
    for (const Row& row : held) {
      if (row.verdict != Verdict::kFail || !row.task || !context->Selects(row.name)) continue;
      const TaskLabels& task = *row.task;
      findings.notes.push_back(fmt::format(
          "First difference in time: {} of call-op {} at {}{}{}, task {}, kernel {}: {}", task.operand, task.callop,
          ShapeText(task.offset), task.loops.empty() ? "" : " for ", task.loops, task.task, task.func_hash, row.name));
      break;
    }
    return {};
  }

 private:
  // An index says where a tile's valid shape ends and unrelated memory begins. One run's serves both.
  Status LoadIndexes(StageClock& clock) {
    std::vector<GoldenCatalog> catalogs;
    std::vector<std::string> about_goldens;
    for (const auto& [run, other] : {std::pair(&golden_, &tested_), {&tested_, &golden_}}) {
      const std::string& folder = (run->layout.verify_folder.empty() ? other : run)->layout.verify_folder;
      if (folder.empty()) return {};
      Result<GoldenCatalog> catalog = GoldenCatalog::Load(folder, clock, about_goldens);
      if (!catalog) return Forward(catalog);
      catalogs.push_back(std::move(*catalog));
      run->inputs.program->SetPath((run->layout.program.empty() ? other : run)->layout.program);
    }
    for (RunInputs* inputs : {&tested_.inputs, &golden_.inputs}) {
      inputs->catalog = std::make_unique<GoldenCatalog>(std::move(catalogs.back()));
      inputs->matcher = std::make_unique<GoldenMatcher>(*inputs->catalog, inputs->listing, *inputs->program);
      catalogs.pop_back();
    }
    return {};
  }

  void PairDumps() {
    const bool by_device = !golden_.has_one_device || !tested_.has_one_device;
    const DumpIdentities golden = IdentifyDumps(golden_.inputs.listing, by_device);
    const DumpIdentities tested = IdentifyDumps(tested_.inputs.listing, by_device);
    pairs_ = PairByKey(golden.KeysInOrder(), tested.KeysInOrder());
    for (Pairing& pair : pairs_) {
      if (pair.golden) pair.golden = golden.order[*pair.golden];
      if (pair.tested) pair.tested = tested.order[*pair.tested];
    }
    AddDamaged(golden, golden_, &Pairing::golden, tested_, &Pairing::tested);
    AddDamaged(tested, tested_, &Pairing::tested, golden_, &Pairing::golden);
    const auto when = [&](const Pairing& pair) {
      const ListedDump& dump =
          (pair.tested ? tested_ : golden_).inputs.listing[pair.tested.value_or(pair.golden.value_or(0))];
      return std::tuple(!pair.tested, dump.parsed.time_stamp, dump.parsed.operand);
    };
    std::stable_sort(pairs_.begin(), pairs_.end(),
                     [&](const Pairing& a, const Pairing& b) { return when(a) < when(b); });
  }

  // A dump with a damaged header takes a lone dump whose file name agrees with its own, and so costs one row.
  void AddDamaged(const DumpIdentities& identities, const ComparedRun& run, std::optional<uint32_t> Pairing::*side,
                  const ComparedRun& other, std::optional<uint32_t> Pairing::*other_side) {
    const auto kind = [](const ListedDump& dump) {
      return std::tuple(dump.parsed.callop, dump.parsed.raw_magic, dump.parsed.operand);
    };
    std::multimap<std::tuple<uint32_t, int32_t, Operand>, size_t> lone;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const std::optional<uint32_t> partner = pairs_[i].*other_side;
      if (partner && !(pairs_[i].*side)) lone.emplace(kind(other.inputs.listing[*partner]), i);
    }
    for (uint32_t item = 0; item < identities.keys.size(); ++item) {
      if (!identities.keys[item].empty()) continue;
      const auto partner = lone.extract(kind(run.inputs.listing[item]));
      Pairing& pair = partner ? pairs_[partner.mapped()] : pairs_.emplace_back();
      pair.*side = item;
    }
  }

  ComparedRun golden_;
  ComparedRun tested_;
  std::vector<Pairing> pairs_;  // of items of the listings
};

}  // namespace

std::unique_ptr<Source> MakeRunDiffSource(const std::string& golden, const std::string& tested) {
  std::optional<ComparedRun> first = FindComparedRun(golden);
  std::optional<ComparedRun> second = first ? FindComparedRun(tested) : std::nullopt;
  if (!first || !second) return nullptr;
  return std::make_unique<RunDiffSource>(std::move(*first), std::move(*second));
}

}  // namespace dumpdiff
