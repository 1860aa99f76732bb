#pragma once

#include <mutex>
#include <vector>

#include "formats/core/bytes.h"

namespace dumpdiff {

// Keeps little of a mapped file resident. Dropping pages interrupts every other core, so windows that are done with are
// gathered first, up to a limit over all files.
class PageDropper {
 public:
  explicit PageDropper(Bytes mapping) : mapping_(mapping) {}
  ~PageDropper();
  PageDropper(const PageDropper&) = delete;
  PageDropper& operator=(const PageDropper&) = delete;

  void DropSoon(Bytes window);
  void DropNow(Bytes window) const { Drop(BlocksOf(window)); }

 private:
  struct Range {
    size_t begin;
    size_t end;
  };

  Range BlocksOf(Bytes window) const;
  void Drop(Range range) const;

  Bytes mapping_;
  std::mutex mutex_;
  std::vector<Range> waiting_;  // apart from each other
  size_t waiting_bytes_ = 0;
};

}  // namespace dumpdiff
