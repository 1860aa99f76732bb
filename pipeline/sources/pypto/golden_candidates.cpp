#include "pipeline/sources/pypto/golden_candidates.h"

#include <algorithm>
#include <tuple>

namespace dumpdiff {
namespace {

uint64_t PlaceHash(GoldenTie tie, uint32_t callop, int32_t raw_magic, bool is_output, std::span<const int64_t> offset) {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  };
  mix(2 * static_cast<uint64_t>(tie) + (is_output ? 1 : 2));
  if (tie == GoldenTie::kLoose) {
    mix(callop);
    return hash;
  }
  mix(uint64_t{tie == GoldenTie::kPlaced ? callop : 0} << 32 | static_cast<uint32_t>(raw_magic));
  for (const int64_t at : offset) mix(at);
  return hash;
}

uint64_t PlaceHash(GoldenTie tie, const DumpHeader& header, bool is_output) {
  return PlaceHash(tie, header.callop, header.raw_magic, is_output, header.offset);
}

bool HasPlaceOf(const DumpHeader& header, GoldenTie tie, bool is_output, const Golden& golden) {
  const bool has_offset = golden.form == GoldenForm::kTile || golden.IsInWholeFile();
  return golden.tie == tie && golden.is_output == is_output &&
         (tie == GoldenTie::kEarlierPass || golden.callop == header.callop) &&
         (tie == GoldenTie::kLoose ? golden.func_hash == header.func_hash : golden.raw_magic == header.raw_magic) &&
         (!has_offset || std::ranges::equal(golden.offset, header.offset));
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

bool ShareALoopName(const Loops& a, const Loops& b) {
  return std::any_of(a.begin(), a.end(), [&](const LoopValue& loop) { return LoopValueOf(b, loop.name).has_value(); });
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

GoldenCandidates::GoldenCandidates(const GoldenCatalog& catalog, const OptionalInput<Program>& program)
    : catalog_(catalog),
      program_(program),
      loop_lookup_(catalog.LoopSets()),
      overwritten_later_(catalog.Operands().size(), true) {
  entries_.reserve(catalog.Operands().size());
  for (const Golden& golden : catalog.Operands()) {
    entries_.push_back({PlaceHash(golden.tie, golden.callop, golden.raw_magic, golden.is_output, golden.offset),
                        golden.loops, &golden});
    if (golden.tie == GoldenTie::kLoose) loose_callers_[golden.func_hash].emplace(golden.path, golden.callop);
  }
  for (size_t i = 0; i < entries_.size() && !loose_callers_.empty(); ++i) {
    const Golden& golden = *entries_[i].golden;
    if (golden.tie == GoldenTie::kPlaced) raw_magics_of_paths_.emplace(golden.path, golden.raw_magic);
  }
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.place, a.loops, a.golden) < std::tie(b.place, b.loops, b.golden);
  });
  const Golden* last = nullptr;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (last == nullptr || entries_[i].golden->number > last->number) last = entries_[i].golden;
    if (i + 1 < entries_.size() && entries_[i + 1].place == entries_[i].place) continue;
    overwritten_later_[catalog.NumberOf(*std::exchange(last, nullptr))] = false;
  }
}

Candidates GoldenCandidates::Gather(uint64_t place_hash, const DumpHeader& header, const Fits& fits) const {
  const auto place = std::equal_range(entries_.begin(), entries_.end(), Entry{place_hash},
                                      [](const Entry& a, const Entry& b) { return a.place < b.place; });
  Candidates candidates;
  if (place.first == place.second) return candidates;
  Goldens& goldens = candidates.goldens;
  const auto add_with_loops = [&](uint32_t loops) {
    auto [entry, end] = std::equal_range(place.first, place.second, Entry{0, loops},
                                         [](const Entry& a, const Entry& b) { return a.loops < b.loops; });
    for (; entry != end; ++entry) {
      if (fits(*entry->golden)) goldens.push_back(entry->golden);
    }
  };
  const LoopLookup::Fit fit = loop_lookup_.Find(SortedByName(header.loops));
  if (fit.exact) add_with_loops(*fit.exact);
  if (goldens.empty()) std::for_each(fit.agreeing.begin(), fit.agreeing.end(), add_with_loops);
  candidates.by_loops = !goldens.empty();
  for (auto entry = place.first; entry != place.second && !candidates.by_loops; ++entry) {
    if (!ShareALoopName(header.loops, catalog_.LoopSets()[entry->loops]) && fits(*entry->golden)) {
      goldens.push_back(entry->golden);
    }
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
  return Gather(PlaceHash(GoldenTie::kPlaced, header, is_output), header, [&header, is_output](const Golden& golden) {
    return HasPlaceOf(header, GoldenTie::kPlaced, is_output, golden);
  });
}

Candidates GoldenCandidates::ByProgram(const DumpHeader& header, Operand operand, const CallSite& site,
                                       const ProgramOperations& touching) const {
  if (touching.empty()) return {.absence = Absence::kUntouched};
  Candidates found = Gather(PlaceHash(GoldenTie::kLoose, header, operand.is_output), header, [&](const Golden& golden) {
    return HasPlaceOf(header, GoldenTie::kLoose, operand.is_output, golden) && golden.path == site.tile_graph->magic &&
           IsAmongOperations(golden, touching);
  });
  Prefer(found.goldens, [](const Golden* golden) { return golden->form != GoldenForm::kNothing; });
  return found;
}

Candidates GoldenCandidates::ByLikeness(const DumpHeader& header, bool is_output) const {
  const auto callers = loose_callers_.find(header.func_hash);
  if (callers == loose_callers_.end()) return {};
  std::vector<Candidates> of_paths;
  for (const auto& [each_path, callop] : callers->second) {
    if (callop != header.callop) continue;
    Candidates found =
        Gather(PlaceHash(GoldenTie::kLoose, header, is_output), header, [&, path = each_path](const Golden& golden) {
          return HasPlaceOf(header, GoldenTie::kLoose, is_output, golden) && golden.path == path &&
                 CouldBeOperand(golden, header);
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
  if (callers->second.size() == 1) {
    Prefer(goldens, [&](const Golden* golden) { return golden->raw_magic == header.raw_magic; });
  }
  return AreOfOneOperation(goldens) ? std::move(of_paths.front()) : Candidates{.absence = Absence::kSeveralOperations};
}

Candidates GoldenCandidates::FromEarlierPass(const DumpHeader& header, Operand operand, const CallSite& site) const {
  Candidates found =
      Gather(PlaceHash(GoldenTie::kEarlierPass, header, operand.is_output), header, [&](const Golden& golden) {
        return HasPlaceOf(header, GoldenTie::kEarlierPass, operand.is_output, golden) &&
               golden.path == site.tile_graph->magic && IsAmongOperations(golden, site.operations);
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
  return std::ranges::any_of(catalog_.UnfinishedParts(), [&](const InterpretedPart& part) {
    return (site == nullptr || part.path_magic == site->tile_graph->magic) && LoopsAgree(part.loops, header.loops);
  });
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
