#include "pipeline/sources/pypto/run_diff_source.h"

#include <algorithm>
#include <map>

#include "pipeline/sources/pypto/compared_run.h"

namespace dumpdiff {
namespace {

class RunDiffSource : public Source {
 public:
  RunDiffSource(ComparedRun golden, ComparedRun tested) : runs_{std::move(golden), std::move(tested)} {}

  Status List() override {
    PrepareComparedRuns(runs_, std::array<std::string, 2>{"golden", "tested"}, context->clock, findings);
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
    pair.manner.circumstances.inherited_error = UnknownInheritedError;
    if (tile.match.golden != nullptr && tile.match.golden->IsRunning())
      pair.manner.remark_on_fail = "; an atomic output depends on the order of the tasks";
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override { return NeighboursOf(item, 3, pairs_.size()); }

  Review Conclude(std::span<const HeldRow> held) override {
    findings.notes.emplace_back("Two PyPTO runs: their dumps are paired by what each tensor is");
    for (const HeldRow& each : held) {
      const Row row = each.Unpack();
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

  std::array<ComparedRun, 2> runs_;
  const ComparedRun& golden_ = runs_[0];
  const ComparedRun& tested_ = runs_[1];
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
