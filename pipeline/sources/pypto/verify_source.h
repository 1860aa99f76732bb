// The source of `dumpdiff verify`: the dumps of one PyPTO run against its interpreter's goldens.
#pragma once

#include <memory>

#include "pipeline/engine/source.h"
#include "pipeline/sources/pypto/dumped_run.h"
#include "pipeline/sources/pypto/run_layout.h"

namespace dumpdiff {

// For a report that needs more than the rows say.
class VerifyObserver {
 public:
  virtual ~VerifyObserver() = default;
  virtual void Prepared(const RunInputs& /*inputs*/) {}
  // On many threads at once. `comparison` is null if the tile was not compared.
  virtual void TileDone(const LoadedTile& /*tile*/, const Comparison* /*comparison*/, const Row& /*row*/) {}
  virtual void MergedDone(const MergedTensor& /*tensor*/, const Row& /*row*/, MergedTensors& /*merger*/) {}
  virtual void Traced(const DumpedRun& /*run*/, const Tracing& /*tracing*/) {}
  // Whether failures against the goldens of another compilation stay failures, with a warning.
  virtual bool KeepsFailures() const { return false; }
};

std::unique_ptr<Source> MakeVerifySource(RunLayout layout, VerifyObserver* observer = nullptr);

}  // namespace dumpdiff
