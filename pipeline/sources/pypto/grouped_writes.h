// Names the last writers of a box without listing them all again for each reader.
//
// A cache that gains a row in each of n steps, and is read whole in each, has n * n / 2 pairs of writer and reader. So
// a box is cut at powers of two, rows 0 to 99 into 0 to 63, 64 to 95 and the rest, and the group of each such block
// serves all readers until something is written into it.
#pragma once

#include <memory>
#include <vector>

#include "pipeline/judge/latest_writes.h"
#include "pipeline/model/dataflow.h"

namespace dumpdiff {

class GroupedWrites {
 public:
  void Write(size_t item, const Box& box);
  std::vector<const Piece*> Overlapping(const Box& box) const { return writes_.Overlapping(box); }
  void AddWritersOf(const Box& box, WriterGroup& group);

 private:
  LatestWrites writes_;
  BoxIndex blocks_;  // whose groups still hold; their items number `groups_`
  std::vector<std::shared_ptr<const WriterGroup>> groups_;
};

}  // namespace dumpdiff
