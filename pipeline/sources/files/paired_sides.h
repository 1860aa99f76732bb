// The tensors of two or three surveys, paired and loaded.
#pragma once

#include <deque>

#include "pipeline/model/pair.h"
#include "pipeline/sources/files/files_source.h"
#include "pipeline/sources/files/rank_groups.h"
#include "pipeline/sources/files/survey_loader.h"

namespace dumpdiff {

enum DiffSide : uint8_t { kGoldenSide, kTestedSide, kBenchmarkSide };

struct LoadedPair {
  std::array<std::vector<SurveyedLoad>, 3> sides;  // each has one tensor, none, or one of each rank
  std::optional<Obstacle> obstacle;
  std::shared_ptr<const RecordedPair> described;  // instead of the sides

  uint64_t Bytes() const;
  std::vector<std::string> Notes() const;
};

// It may be used from many threads.
class PairedSides {
 public:
  static Result<PairedSides> Open(const FilesRequest& request, Findings& findings);

  const Survey& SurveyOf(DiffSide side) const { return loaders_[side].Surveyed(); }
  size_t Sides() const { return loaders_.size(); }
  const std::vector<Pairing>& Pairs() const { return pairs_; }
  const std::string& NameOf(size_t item) const;
  // A file or folder that cannot be read may hold tensors of any name.
  bool IsUnreadable(size_t item) const;
  // What is wrong with the sides as a whole.
  std::vector<Pair> Troubles() const;

  LoadedPair Load(size_t item) const;
  Pair PairOf(size_t item, const LoadedPair& loaded) const;

 private:
  std::shared_ptr<const RecordedItem> ItemOf(DiffSide side, std::optional<uint32_t> tensor) const;
  void PairAll();
  // The --map flags that would pair what is left over, in words; empty unless its shapes agree in order.
  std::string AdviceOnMaps() const;
  void LoadSide(DiffSide side, uint32_t tensor, LoadedPair& loaded) const;

  std::deque<SurveyLoader> loaders_;  // by side
  std::array<std::optional<RankGroups>, 3> ranks_;
  std::vector<Pairing> pairs_;
  std::vector<std::optional<uint32_t>> benchmarks_;  // by golden
  std::optional<Level> level_;
};

}  // namespace dumpdiff
