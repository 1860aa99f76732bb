// The goldens that device dumps can be compared with, taken from the index of a verify folder.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "formats/core/arena.h"
#include "formats/io/recently_used.h"
#include "formats/pypto/index_file.h"
#include "formats/pypto/interpreter_checks.h"
#include "pipeline/model/stage_clock.h"
#include "pipeline/sources/pypto/golden.h"
#include "pipeline/sources/pypto/loop_lookup.h"

namespace dumpdiff {

class GoldenCatalog {
 public:
  // Malformed rows are left out, with a warning.
  static Result<GoldenCatalog> Load(const std::string& verify_folder, StageClock& clock,
                                    std::vector<std::string>& warnings);

  // The tiles that the calls of the CodegenPreproc phase read and write.
  const std::vector<Golden>& Operands() const { return operands_; }
  size_t NumberOf(const Golden& operand) const { return &operand - operands_.data(); }
  // Whether the kernel exchanges data with another on the chip.
  bool IsMixHalf(uint64_t func_hash) const { return mix_halves_.contains(func_hash); }
  // Where the interpreter gave up in CodegenPreproc, sorted by path.
  const std::vector<InterpretedPart>& UnfinishedParts() const { return unfinished_parts_; }
  // The distinct LOOP_INFO values, each sorted by name.
  const std::vector<Loops>& LoopSets() const { return loop_sets_; }

  // The tensor graph's last value of a raw tensor; with `loops`, the last in that iteration. Null if there is none.
  const Golden* WholeTensor(int32_t raw_magic, const Loops& loops = {}) const;

  // Without a size if Open would refuse it.
  ExpectedFile FileOf(const Golden& golden) const;
  // Adds the file's size to `bytes_read`. `file` is its content, if that has been read.
  Result<Tensor> Open(const Golden& golden, const IoPolicy& policy, uint64_t& bytes_read,
                      std::shared_ptr<const InputFile> file = nullptr) const;
  // A box of the file's values, when they are seen in `shape`, which has as many. The golden's type must be known.
  // Neighbouring boxes share what was read for them.
  Result<Tensor> OpenBox(const Golden& golden, const Shape& shape, const Box& box, const IoPolicy& policy) const;
  // Whether all boxes like that one are views of the whole file.
  static bool IsOpenedWhole(const Golden& golden, const Shape& shape, const Box& box);
  // Whether that box has the very bytes of `values`. A large one is never held whole for this.
  bool BoxHolds(const Golden& golden, const Shape& shape, const Box& box, const TensorView& values,
                const IoPolicy& policy) const;
  // Lets go of what boxes shared. Later ones read it again.
  void CloseFiles() const { stretches_->ForgetAll(); }
  const Directory& FolderOf(const Golden& golden) const { return phases_[golden.phase]; }
  std::string PathOf(const Golden& golden) const { return FolderOf(golden).PathOf(golden.file); }
  const IndexFile& Index() const { return index_; }

 private:
  friend class CatalogBuilder;

  // A file, by phase and name, and the first and past the last of some elements in it.
  using Stretch = std::tuple<uint16_t, std::string_view, int64_t, int64_t>;
  using Stretches = RecentlyUsed<Stretch, Result<Tensor>>;

  static std::unique_ptr<Stretches> MakeStretches();
  // Null if the box is better taken from a mapping of the whole file. Otherwise `first` is the stretch's first element.
  std::shared_ptr<const Result<Tensor>> ReadStretchAround(const Golden& golden, const Shape& shape, const Box& box,
                                                          const IoPolicy& policy, int64_t& first) const;

  IndexFile index_;
  std::unique_ptr<Stretches> stretches_ = MakeStretches();
  std::vector<Arena> arenas_;
  std::vector<Directory> phases_;
  std::vector<Loops> loop_sets_;
  std::vector<Golden> operands_;
  std::set<uint64_t> mix_halves_;
  std::vector<InterpretedPart> unfinished_parts_;
  std::vector<Golden> wholes_;  // by raw magic, then in order of execution
  std::unordered_map<int32_t, LoopLookup::Range> wholes_of_magic_;
  std::unique_ptr<LoopLookup> whole_loops_;
};

}  // namespace dumpdiff
