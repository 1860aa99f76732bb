#include "pipeline/judge/latest_writes.h"

namespace dumpdiff {

void LatestWrites::Write(size_t item, const Box& box) {
  if (box.Empty()) return;
  for (const Piece& hidden : pieces_.TakeOverlapping(box)) {
    std::vector<Box> still_visible = {hidden.box};
    CutOut(box, still_visible);
    for (Box& part : still_visible) pieces_.Add({hidden.item, std::move(part)});
  }
  pieces_.Add({item, box});
}

}  // namespace dumpdiff
