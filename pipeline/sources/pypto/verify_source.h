// The source of `dumpdiff verify`: the dumps of one PyPTO run against its interpreter's goldens.
#pragma once

#include <memory>

#include "pipeline/engine/source.h"
#include "pipeline/sources/pypto/merged_tensors.h"
#include "pipeline/sources/pypto/run_layout.h"

namespace dumpdiff {

// For a report that needs more than the rows say.
class VerifyObserver {
 public:
  virtual ~VerifyObserver() = default;
  virtual void Prepared(const RunInputs& inputs) = 0;
  // On many threads at once. `comparison` is null if the tile was not compared.
  virtual void TileDone(const LoadedTile& tile, const Comparison* comparison, const Row& row) = 0;
  virtual void MergedDone(const MergedTensor& tensor, const Row& row, MergedTensors& merger) = 0;
};

std::unique_ptr<Source> MakeVerifySource(RunLayout layout, VerifyObserver* observer = nullptr);

}  // namespace dumpdiff
