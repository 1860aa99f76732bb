// Guesses the goldens of dumps that have not been read. The device and the interpreter run a call-op's tasks in much
// the same order, so a dump that is a third of the way through its call-op's needs the goldens a third of the way
// through.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "pipeline/engine/source.h"
#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {

// It may be used from many threads.
class FileForecast {
 public:
  explicit FileForecast(const RunInputs& inputs) : inputs_(inputs) {}

  std::vector<FilePart> FilesOf(size_t begin, size_t end) const;

 private:
  struct GoldensOfCallop {
    Goldens own;
    // Those of an earlier pass name no call-op, so the first one that dumps a raw tensor fetches all of that tensor's.
    std::vector<Goldens> earlier;
  };

  void ShareOutGoldens() const;
  void AddGoldens(size_t begin, size_t end, std::vector<FilePart>& parts) const;

  const RunInputs& inputs_;
  mutable std::once_flag shared_out_;
  mutable std::unordered_map<uint32_t, GoldensOfCallop> of_callops_;
};

// Guesses a dump's size from an earlier one of the same operand and call-op, which spares asking for it. It may be used
// from many threads.
class SizeForecast {
 public:
  // 0 if there is no guess.
  size_t SizeOf(const DumpName& name) const;
  void Note(const DumpName& name, size_t size);

 private:
  std::array<std::atomic<uint64_t>, 128> slots_{};  // a hash in the upper half, and a size in the lower
};

}  // namespace dumpdiff
