#include "pipeline/sources/pypto/other_compilation.h"

#include <algorithm>
#include <map>
#include <set>

#include "compare/measure.h"
#include "pipeline/model/parallel_parts.h"

namespace dumpdiff {
namespace {

constexpr size_t kSamplesOfARawTensor = 3;
constexpr size_t kMostSamples = 64;

bool IsJudgedRight(const TileRecord& tile) {
  return tile.state == ValueState::kIdentical || tile.state == ValueState::kRight;
}

// Constant tiles, such as zeros, equal many goldens.
bool MayHaveAnotherNumber(const TileRecord& tile) {
  const bool unmatched =
      tile.state == ValueState::kNotCompared && tile.golden == nullptr && tile.absence == Absence::kNotInIndex;
  return (unmatched || tile.state == ValueState::kWrong) && tile.fingerprint.min < tile.fingerprint.max;
}

class CompilationCheck {
 public:
  CompilationCheck(const RunInputs& inputs, std::span<const TileRecord> records, const IoPolicy& io)
      : inputs_(inputs), records_(records), io_(io) {}

  // The golden of another raw tensor that the dump holds, if its task gives a sign that this is no fault.
  const Golden* TrueGoldenOf(size_t item, const std::set<int32_t>& raw_magics_of_call) const {
    Result<DumpHeader> header = ReadDumpHeader(inputs_.listing.DirectoryOf(item), inputs_.listing[item].name);
    if (!header) return nullptr;
    const TileRecord& tile = records_[item];
    for (const int32_t raw_magic : raw_magics_of_call) {
      if (raw_magic == tile.raw_magic) continue;
      header->raw_magic = raw_magic;
      const Goldens rivals = inputs_.matcher->Lookup().PlacedFor(*header, tile.output != nullptr).goldens;
      for (const Golden* rival : std::span(rivals).first(std::min(rivals.size(), kSamplesOfARawTensor))) {
        if (Holds(item, *rival) && IsNoFault(item, *rival)) return rival;
      }
    }
    return nullptr;
  }

 private:
  bool Holds(size_t item, const Golden& golden) const {
    LoadedTile tile = LoadDump(inputs_, item, io_, &golden);
    LoadGolden(inputs_, io_, tile);
    if (!tile.golden || tile.golden_left_over > 0 || tile.box.Empty()) return false;
    const Rule rule = ResolveRule({}, tile.golden->view.type, tile.tested->view.type);
    const Statistics statistics = Measure(tile.golden->view, tile.tested->view, rule.test);
    // Tiny values pass the rule against any other tiny values.
    constexpr double kLeastCosine = 0.999;
    return statistics.warn + statistics.UnsharedNonFinite() == 0 && statistics.Cosine().value_or(0) > kLeastCosine;
  }

  bool IsNoFault(size_t item, const Golden& rival) const {
    const TileRecord& tile = records_[item];
    const size_t group = inputs_.listing.GroupOf(item);
    bool has_right_output = false;
    bool has_wrong_output = false;
    for (size_t other = inputs_.listing.GroupBegin(group); other < inputs_.listing.GroupEnd(group); ++other) {
      const TileRecord& sibling = records_[other];
      if (sibling.golden == &rival && IsJudgedRight(sibling)) return false;  // two operands have the same values
      if (!sibling.output || sibling.task != tile.task || sibling.root_run != tile.root_run) continue;
      has_right_output |= IsJudgedRight(sibling);
      has_wrong_output |= sibling.state >= ValueState::kOutliers;
    }
    return tile.golden == nullptr || (has_right_output && !has_wrong_output) || ProgramNames(item, rival);
  }

  bool ProgramNames(size_t item, const Golden& rival) const {
    const Program* program = inputs_.program->Get();
    if (program == nullptr) return false;
    const std::optional<ProgramOperations> touching =
        OperationsTouching(*program, records_[item].func_hash, inputs_.listing[item].parsed.operand);
    const auto touches = [&](const Golden& golden) {
      return std::ranges::any_of(*touching, [&](const ProgramOperation* one) { return one->magic == golden.op_magic; });
    };
    return touching && touches(rival) && !touches(*records_[item].golden);
  }

  const RunInputs& inputs_;
  std::span<const TileRecord> records_;
  const IoPolicy& io_;
};

// Samples the earliest misfits of each raw tensor, since permuted numbers show at the program's inputs.
std::vector<size_t> SampleOfMisfits(std::span<const TileRecord> records) {
  std::vector<size_t> misfits;
  for (size_t item = 0; item < records.size(); ++item) {
    if (MayHaveAnotherNumber(records[item])) misfits.push_back(item);
  }
  std::stable_sort(misfits.begin(), misfits.end(),
                   [&](size_t a, size_t b) { return records[a].time_stamp < records[b].time_stamp; });
  std::map<int32_t, size_t> taken;
  std::erase_if(misfits, [&](size_t item) { return ++taken[records[item].raw_magic] > kSamplesOfARawTensor; });
  misfits.resize(std::min(misfits.size(), kMostSamples));
  return misfits;
}

}  // namespace

std::optional<std::string> SignOfOtherCompilation(const RunInputs& inputs, std::span<const TileRecord> records,
                                                  const IoPolicy& io) {
  const std::vector<size_t> sample = SampleOfMisfits(records);
  if (sample.empty()) return std::nullopt;
  const auto place_of = [&](size_t item) {
    return std::pair(inputs.listing[item].parsed.callop, !!records[item].output);
  };
  std::map<std::pair<uint32_t, bool>, std::set<int32_t>> raw_magics;  // by call-op and direction
  for (const size_t item : sample) raw_magics[place_of(item)];
  for (const Golden& golden : inputs.catalog->Operands()) {
    const auto found = raw_magics.find({golden.callop, golden.is_output});
    if (found != raw_magics.end() && golden.tie == GoldenTie::kPlaced) found->second.insert(golden.raw_magic);
  }
  const CompilationCheck check(inputs, records, io);
  Goldens true_goldens(sample.size());
  ForEachInParallel(sample.size(), 1, [&](size_t i) {
    true_goldens[i] = check.TrueGoldenOf(sample[i], raw_magics.at(place_of(sample[i])));
  });
  const auto found = std::ranges::find_if(true_goldens, std::identity());
  if (found == true_goldens.end()) return std::nullopt;
  const size_t item = sample[found - true_goldens.begin()];
  return fmt::format("{} holds what the index calls raw tensor {}, but calls it {}", inputs.listing[item].name,
                     (*found)->raw_magic, records[item].raw_magic);
}

}  // namespace dumpdiff
