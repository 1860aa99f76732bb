#pragma once

#include <list>
#include <mutex>

#include "pipeline/sources/pypto/golden_catalog.h"

namespace dumpdiff {

// Keeps the goldens of a few whole tensors mapped, since the tiles of one tensor are compared close together.
// It may be used from many threads.
class WholeGoldenCache {
 public:
  explicit WholeGoldenCache(const GoldenCatalog* catalog) : catalog_(catalog) {}

  Result<Tensor> Open(const Golden& golden, IoPolicy policy);

 private:
  struct Entry {
    const Golden* golden = nullptr;
    std::once_flag opened;
    Result<Tensor> tensor;
  };

  const GoldenCatalog* catalog_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // most recently used first
  int64_t resident_bytes_ = 0;
};

}  // namespace dumpdiff
