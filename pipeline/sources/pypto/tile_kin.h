// What other dumps have to do with one.
#pragma once

#include <atomic>

#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

// Once all records are there: the task's other dumps, the same tile in earlier iterations, and nearby tiles.
std::vector<size_t> KinOfTile(const DumpListing& listing, std::span<const TileRecord> records, size_t item);

// How far the inputs of tasks are from their goldens. It may be used from many threads.
class InputErrors {
 public:
  InputErrors(const RunInputs& inputs, const IoPolicy& policy);

  void Note(size_t item, const Row& row) {
    shares_[item].store(ShareOf(row.compared ? &*row.figures : nullptr), std::memory_order_relaxed);
  }
  // The largest error of the inputs of an output's task, as a share of their RMS. An input that another thread has yet
  // to reach is measured here, so the order of the threads changes nothing.
  double Before(size_t output) const;

 private:
  static float ShareOf(const Totals* totals);

  const RunInputs& inputs_;
  IoPolicy policy_;
  std::vector<std::atomic<float>> shares_;  // by item; negative until it is known
};

}  // namespace dumpdiff
