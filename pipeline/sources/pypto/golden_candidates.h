// The goldens that fit a dump's header.
//
// A golden fits if it has the dump's place, and its loop values: the same ones if any has them, else ones that agree
// on the shared names, else ones that share no name. The place is looked for in three ways, one after the other:
//
//   1. Among the copies that name the caller's raw tensor: by call-op, raw magic, direction and offset.
//   2. Among the other operations of the call that may touch an operand. program.json says which of them does.
//      Without it, only one may have the dump's direction, offset and rank.
//   3. Where the interpreter gave up, among the copies of an earlier pass that program.json puts into this call.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "formats/pypto/dump_header.h"
#include "pipeline/sources/pypto/call_site.h"
#include "pipeline/sources/pypto/golden_catalog.h"
#include "pipeline/sources/pypto/loop_lookup.h"
#include "pipeline/sources/pypto/optional_input.h"

namespace dumpdiff {

using Goldens = std::vector<const Golden*>;

// Why a dump has no golden.
enum class Absence : uint8_t { kNotInIndex, kUntouched, kInterpreterGaveUp, kSeveralOperations, kSeveralIterations };

struct Candidates {
  Goldens goldens;        // in order of execution
  bool by_loops = false;  // whether loop values narrowed them down
  Absence absence = Absence::kNotInIndex;
};

// It may be used from many threads.
class GoldenCandidates {
 public:
  GoldenCandidates(const GoldenCatalog& catalog, const OptionalInput<Program>& program);

  Candidates For(const DumpHeader& header, Operand operand) const;
  // Only the candidates among the copies that name the caller's raw tensor.
  Candidates PlacedFor(const DumpHeader& header, bool is_output) const;
  // False if a dump of that name can have none of those, whatever its header says.
  bool MayBePlaced(const DumpName& name) const;

  // The dump's loop values that have a bearing on its candidates. Dumps that differ in others have the same.
  std::string LoopsThatCount(const DumpHeader& header, bool is_output) const;

  // Whether the same call copies to the same place again later.
  bool IsOverwrittenLater(const Golden& golden) const { return overwritten_later_[catalog_.NumberOf(golden)] != 0; }

 private:
  struct Entry {
    uint64_t place;  // a hash
    const Golden* golden;

    auto operator<=>(const Entry&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
  };
  using Places = std::array<LoopLookup::Range, 2>;  // of `entries_`
  using Fits = std::function<bool(const Golden&)>;
  using CallAndPath = std::pair<uint32_t, int32_t>;

  std::vector<Entry> SortIntoBuckets();
  size_t BucketOf(uint64_t place) const { return (place >> 32) * (bucket_starts_.size() - 1) >> 32; }
  Places PlacesOf(GoldenTie tie, const DumpHeader& header, bool is_output) const;
  Candidates Gather(GoldenTie tie, const DumpHeader& header, bool is_output, const Fits& fits = {}) const;
  Candidates ByProgram(const DumpHeader& header, Operand operand, const CallSite& site,
                       const ProgramOperations& touching) const;
  Candidates ByLikeness(const DumpHeader& header, bool is_output) const;
  Candidates FromEarlierPass(const DumpHeader& header, Operand operand, const CallSite& site) const;
  const CallSite* SiteOf(const Program& program, const DumpHeader& header) const;
  bool InterpreterGaveUpAt(const DumpHeader& header, const CallSite* site) const;

  const GoldenCatalog& catalog_;
  const OptionalInput<Program>& program_;
  std::vector<uint32_t> bucket_starts_;  // in `entries_`, and their end
  std::vector<Entry> entries_;           // sorted
  LoopLookup entry_loops_;
  LoopLookup unfinished_loops_;
  std::vector<uint8_t> overwritten_later_;
  std::map<uint64_t, std::set<CallAndPath>> loose_callers_;  // by the leaf's hash
  std::set<std::pair<int32_t, int32_t>> raw_magics_of_paths_;
  mutable std::mutex sites_mutex_;
  mutable std::map<CallName, std::optional<CallSite>> sites_;
};

}  // namespace dumpdiff
