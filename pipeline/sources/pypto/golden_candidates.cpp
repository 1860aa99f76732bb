#include "pipeline/sources/pypto/golden_candidates.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "pipeline/model/parallel_parts.h"

namespace dumpdiff {
namespace {

constexpr size_t kGoldensInATask = 2048;

// The upper half leaves the offset out, so the places that one call-op's dumps look for lie side by side.
uint64_t PlaceHash(GoldenTie tie, uint32_t callop, int32_t raw_magic, bool is_output, std::span<const int64_t> offset) {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  };
  mix(2 * static_cast<uint64_t>(tie) + (is_output ? 1 : 2));
  mix(uint64_t{tie == GoldenTie::kEarlierPass ? 0 : callop} << 32 |
      static_cast<uint32_t>(tie == GoldenTie::kLoose ? 0 : raw_magic));
  const uint64_t of_call = hash;
  for (const int64_t at : offset) mix(at + 1);
  return (of_call & ~uint64_t{UINT32_MAX}) | hash >> 32;
}

bool HasOffset(const Golden& golden) { return golden.form == GoldenForm::kTile || golden.IsInWholeFile(); }

uint64_t PlaceOf(const Golden& golden) {
  const bool lies_anywhere = golden.tie == GoldenTie::kLoose && !HasOffset(golden);
  return PlaceHash(golden.tie, golden.callop, golden.raw_magic, golden.is_output,
                   lies_anywhere ? std::span<const int64_t>() : golden.offset);
}

bool HasPlaceOf(const DumpHeader& header, GoldenTie tie, bool is_output, const Golden& golden) {
  return golden.tie == tie && golden.is_output == is_output &&
         (tie == GoldenTie::kEarlierPass || golden.callop == header.callop) &&
         (tie == GoldenTie::kLoose ? golden.func_hash == header.func_hash : golden.raw_magic == header.raw_magic) &&
         (!HasOffset(golden) || std::ranges::equal(golden.offset, header.offset));
}

template <typename Item, typename LoopsOf>
LoopLookup LookupOf(const std::vector<Item>& items, LoopsOf loops_of) {
  std::vector<const Loops*> list(items.size());
  ForEachInParallel(items.size(), kGoldensInATask, [&](size_t i) { list[i] = loops_of(items[i]); });
  return LoopLookup(std::move(list));
}

bool FitsInto(std::span<const int64_t> inner, const Shape& outer) {
  return std::ranges::equal(inner, outer, std::less_equal());
}

bool CouldBeOperand(const Golden& golden, const DumpHeader& header) {
  if (!golden.is_output) {
    return golden.from_outside && (golden.form == GoldenForm::kNothing || FitsInto(golden.whole, header.raw_shape));
  }
  return golden.form == GoldenForm::kTransposed ? FitsInto(golden.whole, header.raw_shape)
                                                : std::ranges::equal(golden.whole, header.raw_shape);
}

bool IsAmongOperations(const Golden& golden, const ProgramOperations& operations) {
  return std::any_of(operations.begin(), operations.end(),
                     [&](const ProgramOperation* operation) { return operation->magic == golden.op_magic; });
}

// Drops the goldens that lack the property, unless all do.
template <typename Property>
void Prefer(Goldens& goldens, Property has_it) {
  if (goldens.size() < 2 || std::none_of(goldens.begin(), goldens.end(), has_it)) return;
  std::erase_if(goldens, [&](const Golden* golden) { return !has_it(golden); });
}

bool AreOfOneOperation(const Goldens& goldens) {
  return std::all_of(goldens.begin(), goldens.end(),
                     [&](const Golden* golden) { return golden->op_magic == goldens.front()->op_magic; });
}

}  // namespace

// Buckets by the leading bits of a hash leave little to sort, and little to search.
std::vector<GoldenCandidates::Entry> GoldenCandidates::SortIntoBuckets() {
  const std::vector<Golden>& goldens = catalog_.Operands();
  std::vector<uint64_t> places(goldens.size());
  ForEachInParallel(goldens.size(), kGoldensInATask, [&](size_t i) { places[i] = PlaceOf(goldens[i]); });
  for (const uint64_t place : places) ++bucket_starts_[BucketOf(place)];
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  std::vector<Entry> entries = LargeVector<Entry>(goldens.size());
  for (size_t i = goldens.size(); i-- > 0;) entries[--bucket_starts_[BucketOf(places[i])]] = {places[i], &goldens[i]};
  ForEachInParallel(bucket_starts_.size() - 1, kGoldensInATask, [&](size_t bucket) {
    std::sort(entries.begin() + bucket_starts_[bucket], entries.begin() + bucket_starts_[bucket + 1]);
  });
  return entries;
}

GoldenCandidates::GoldenCandidates(const GoldenCatalog& catalog, const OptionalInput<Program>& program)
    : catalog_(catalog),
      program_(program),
      bucket_starts_(catalog.Operands().size() + 2),
      entries_(SortIntoBuckets()),
      entry_loops_(LookupOf(entries_, [&](const Entry& entry) { return &catalog.LoopSets()[entry.golden->loops]; })),
      unfinished_loops_(LookupOf(catalog.UnfinishedParts(), [](const InterpretedPart& part) { return &part.loops; })),
      overwritten_later_(catalog.Operands().size(), 1) {
  for (const Golden& golden : catalog.Operands()) {
    if (golden.tie == GoldenTie::kLoose) loose_callers_[golden.func_hash].emplace(golden.callop, golden.path);
  }
  for (size_t i = 0; i < entries_.size() && !loose_callers_.empty(); ++i) {
    const Golden& golden = *entries_[i].golden;
    if (golden.tie == GoldenTie::kPlaced) raw_magics_of_paths_.emplace(golden.path, golden.raw_magic);
  }
  ForEachInParallel(entries_.size(), kGoldensInATask, [&](size_t first) {
    const uint64_t place = entries_[first].place;
    if (first > 0 && entries_[first - 1].place == place) return;
    const Golden* last = entries_[first].golden;
    for (size_t i = first + 1; i < entries_.size() && entries_[i].place == place; ++i) {
      if (entries_[i].golden->number > last->number) last = entries_[i].golden;
    }
    overwritten_later_[catalog.NumberOf(*last)] = 0;
  });
}

GoldenCandidates::Places GoldenCandidates::PlacesOf(GoldenTie tie, const DumpHeader& header, bool is_output) const {
  const auto at = [&](std::span<const int64_t> offset) -> LoopLookup::Range {
    const uint64_t place = PlaceHash(tie, header.callop, header.raw_magic, is_output, offset);
    const size_t bucket = BucketOf(place);
    const auto last = entries_.begin() + bucket_starts_[bucket + 1];
    const auto begin =
        std::ranges::lower_bound(entries_.begin() + bucket_starts_[bucket], last, place, {}, &Entry::place);
    const auto end = std::ranges::upper_bound(begin, last, place, {}, &Entry::place);
    return {static_cast<uint32_t>(begin - entries_.begin()), static_cast<uint32_t>(end - entries_.begin())};
  };
  return {at(header.offset), tie == GoldenTie::kLoose && !header.offset.empty() ? at({}) : LoopLookup::Range()};
}

std::string GoldenCandidates::LoopsThatCount(const DumpHeader& header, bool is_output) const {
  const Loops& loops = header.loops;
  uint64_t names = unfinished_loops_.NamesInUse({0, static_cast<uint32_t>(catalog_.UnfinishedParts().size())}, loops);
  for (const GoldenTie tie : {GoldenTie::kPlaced, GoldenTie::kLoose, GoldenTie::kEarlierPass}) {
    for (const LoopLookup::Range place : PlacesOf(tie, header, is_output))
      names |= entry_loops_.NamesInUse(place, loops);
  }
  std::string text;
  for (size_t i = 0; i < loops.size(); ++i, names >>= 1) text += (names & 1) != 0 ? LoopsText({loops[i]}) + '@' : "@";
  return text;
}

Candidates GoldenCandidates::Gather(GoldenTie tie, const DumpHeader& header, bool is_output, const Fits& fits) const {
  Candidates candidates;
  Goldens& goldens = candidates.goldens;
  const auto add = [&](uint32_t entry) {
    const Golden& golden = *entries_[entry].golden;
    __builtin_prefetch(golden.file.data());
    Prefetch(&golden + 1, sizeof(Golden));  // mostly that of the task's next operand
    if (HasPlaceOf(header, tie, is_output, golden) && (!fits || fits(golden))) goldens.push_back(&golden);
  };
  const Places places = PlacesOf(tie, header, is_output);
  for (const LoopFit fit : {LoopFit::kSame, LoopFit::kAgreeing, LoopFit::kUnrelated}) {
    for (const LoopLookup::Range place : places) entry_loops_.ForEach(place, header.loops, fit, std::ref(add));
    candidates.by_loops = fit != LoopFit::kUnrelated;
    if (!goldens.empty()) break;
  }
  // Magic numbers recur in other functions. Before June a dump's hash could be wrong, so it only breaks ties.
  Prefer(goldens, [&](const Golden* golden) { return golden->func_hash == header.func_hash; });
  // A call may take tiles of several sizes from one offset.
  Prefer(goldens, [&](const Golden* golden) { return FitsInto(golden->shape, header.shape); });
  std::sort(goldens.begin(), goldens.end(),
            [](const Golden* a, const Golden* b) { return std::tie(a->number, a) < std::tie(b->number, b); });
  return candidates;
}

Candidates GoldenCandidates::PlacedFor(const DumpHeader& header, bool is_output) const {
  return Gather(GoldenTie::kPlaced, header, is_output);
}

bool GoldenCandidates::MayBePlaced(const DumpName& name) const {
  const uint64_t place = PlaceHash(GoldenTie::kPlaced, name.callop, name.raw_magic, name.operand.is_output, {});
  const auto call_of = [](const Entry& entry) { return entry.place >> 32; };
  const auto bucket = bucket_starts_.begin() + BucketOf(place);
  return std::ranges::binary_search(entries_.begin() + bucket[0], entries_.begin() + bucket[1], place >> 32, {},
                                    call_of);
}

Candidates GoldenCandidates::ByProgram(const DumpHeader& header, Operand operand, const CallSite& site,
                                       const ProgramOperations& touching) const {
  if (touching.empty()) return {.absence = Absence::kUntouched};
  Candidates found = Gather(GoldenTie::kLoose, header, operand.is_output, [&](const Golden& golden) {
    return golden.path == site.tile_graph->magic && IsAmongOperations(golden, touching);
  });
  Prefer(found.goldens, [](const Golden* golden) { return golden->form != GoldenForm::kNothing; });
  return found;
}

Candidates GoldenCandidates::ByLikeness(const DumpHeader& header, bool is_output) const {
  const auto callers = loose_callers_.find(header.func_hash);
  if (callers == loose_callers_.end()) return {};
  std::vector<Candidates> of_paths;
  const std::set<CallAndPath>& calls = callers->second;
  for (auto call = calls.lower_bound({header.callop, INT32_MIN}); call != calls.end() && call->first == header.callop;
       ++call) {
    Candidates found = Gather(GoldenTie::kLoose, header, is_output, [&](const Golden& golden) {
      return golden.path == call->second && CouldBeOperand(golden, header);
    });
    if (!found.goldens.empty()) of_paths.push_back(std::move(found));
  }
  if (of_paths.empty()) return {};
  if (of_paths.size() > 1) {
    const Golden* whole = catalog_.WholeTensor(header.raw_magic);
    std::erase_if(of_paths, [&](const Candidates& found) {
      const int32_t path = found.goldens.front()->path;
      return !raw_magics_of_paths_.contains({path, header.raw_magic}) && (whole == nullptr || whole->path != path);
    });
  }
  if (of_paths.size() != 1) return {.absence = Absence::kSeveralOperations};
  Goldens& goldens = of_paths.front().goldens;
  // A leaf has the raw magics of its first call, which another call may give to other operands.
  if (calls.size() == 1) {
    Prefer(goldens, [&](const Golden* golden) { return golden->raw_magic == header.raw_magic; });
  }
  return AreOfOneOperation(goldens) ? std::move(of_paths.front()) : Candidates{.absence = Absence::kSeveralOperations};
}

Candidates GoldenCandidates::FromEarlierPass(const DumpHeader& header, Operand operand, const CallSite& site) const {
  Candidates found = Gather(GoldenTie::kEarlierPass, header, operand.is_output, [&](const Golden& golden) {
    return golden.path == site.tile_graph->magic && IsAmongOperations(golden, site.operations);
  });
  if (found.goldens.empty()) return found;
  const uint16_t latest_phase = found.goldens.back()->phase;
  std::erase_if(found.goldens, [&](const Golden* golden) { return golden->phase != latest_phase; });
  return found;
}

const CallSite* GoldenCandidates::SiteOf(const Program& program, const DumpHeader& header) const {
  const CallName name{header.root_hash, header.callop, header.func_hash, header.raw_magic};
  const std::lock_guard lock(sites_mutex_);
  const auto [entry, added] = sites_.try_emplace(name);
  if (added) entry->second = FindCallSite(program, name);
  return entry->second ? &*entry->second : nullptr;
}

bool GoldenCandidates::InterpreterGaveUpAt(const DumpHeader& header, const CallSite* site) const {
  const std::vector<InterpretedPart>& parts = catalog_.UnfinishedParts();  // sorted by path
  auto [begin, end] = std::pair(parts.begin(), parts.end());
  if (site != nullptr) {
    begin = std::ranges::lower_bound(parts, site->tile_graph->magic, {}, &InterpretedPart::path_magic);
    end = std::ranges::upper_bound(parts, site->tile_graph->magic, {}, &InterpretedPart::path_magic);
  }
  const LoopLookup::Range range{static_cast<uint32_t>(begin - parts.begin()),
                                static_cast<uint32_t>(end - parts.begin())};
  return unfinished_loops_.LastThatAgrees(range, header.loops).has_value();
}

Candidates GoldenCandidates::For(const DumpHeader& header, Operand operand) const {
  Candidates found = PlacedFor(header, operand.is_output);
  if (!found.goldens.empty()) return found;
  const Program* program = program_.Get();
  const CallSite* site = program != nullptr ? SiteOf(*program, header) : nullptr;
  const std::optional<ProgramOperations> touching =
      site != nullptr ? OperationsTouching(*program, header.func_hash, operand) : std::nullopt;
  found = touching ? ByProgram(header, operand, *site, *touching) : ByLikeness(header, operand.is_output);
  if (!found.goldens.empty() || found.absence != Absence::kNotInIndex) return found;
  if (InterpreterGaveUpAt(header, site)) {
    if (site != nullptr) found = FromEarlierPass(header, operand, *site);
    found.absence = Absence::kInterpreterGaveUp;
  } else if (!touching && catalog_.IsMixHalf(header.func_hash)) {
    found.absence = Absence::kUntouched;
  }
  return found;
}

}  // namespace dumpdiff
