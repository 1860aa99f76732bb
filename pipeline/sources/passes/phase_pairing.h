// Finds, for each operation after a pass, the values that stood for the same thing before it.
#pragma once

#include <vector>

#include "pipeline/model/pair.h"
#include "pipeline/sources/passes/links.h"
#include "pipeline/sources/passes/pass_steps.h"

namespace dumpdiff {

struct Counterpart {
  const Operation* before = nullptr;  // none if the operation is unpaired
  Shape before_shape;                 // in which its file is read
  Box before_box;                     // within each saved file
  Box after_box;
  Obstacle why_not{ObstacleKind::kNoCounterpart};
};

class PhasePairing {
 public:
  // Goes through the phases that were saved between the two, since each small step keeps more of the numbers.
  explicit PhasePairing(const PassStep& step);

  const Phase& Before() const { return before_; }
  const Phase& After() const { return after_; }

  // `after` counts the operations of After(). These may be called on many threads.
  const Link& LinkOf(size_t after) const { return links_[after]; }
  Counterpart Find(size_t after) const;
  // The pair has its sides and its name, but no key yet.
  Pair PairOf(size_t after, const Counterpart& counterpart, const IoPolicy& io) const;

 private:
  const Phase& before_;
  const Phase& after_;
  Directory before_files_;
  Directory after_files_;
  std::vector<Link> links_;
};

}  // namespace dumpdiff
