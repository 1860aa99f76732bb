#include "pipeline/sources/passes/links.h"

namespace dumpdiff {
namespace {

bool Holds(const Box& outer, const Box& inner) {
  const size_t rank = outer.extent.size();
  return inner.offset.size() == rank && inner.extent.size() == rank && Contains(outer, inner);
}

}  // namespace

Link LinkOfBox(const Phase& before, const Operation& operation, const Link& link, const Box& box) {
  if (!link) return {};
  const Box region = operation.Region();
  if (Holds(region, box)) {
    Link part{.before = link.before,
              .start = link.start,
              .reshaped = link.reshaped,
              .inferred = link.inferred,
              .widened = link.widened};
    for (size_t axis = 0; axis < part.start.size(); ++axis) part.start[axis] += box.offset[axis] - region.offset[axis];
    return part;
  }
  if (link.tensor == kNoOperation || !Holds(Box::Whole(before.operations[link.tensor].SavedShape()), box)) return {};
  return {.before = link.tensor, .start = box.offset, .inferred = link.inferred};
}

Link LinkOfReshaped(const Phase& before, const Operation& operation, const Link& link, const Shape& shape) {
  Link whole = LinkOfBox(before, operation, link, Box::Whole(operation.SavedShape()));
  const std::optional<int64_t> count = CheckedElementCount(shape);
  if (!whole || !count || CheckedElementCount(operation.SavedShape()) != count ||
      CheckedElementCount(before.operations[whole.before].SavedShape()) != count) {
    return {};
  }
  whole.start.assign(shape.size(), 0);
  whole.reshaped = shape;
  return whole;
}

bool PartLinks::Set(size_t later, Link link) const {
  if (!link) return false;
  const Operation& earlier = Before(link.before);
  const Box file = Box::Whole(link.reshaped.empty() ? earlier.SavedShape() : link.reshaped);
  if (!earlier.HasValues() || (earlier.type_name != After(later).type_name && !link.widened) ||
      !Holds(file, {link.start, After(later).Region().extent})) {
    return false;
  }
  links[later] = std::move(link);
  return true;
}

bool PartLinks::SetSameOperation(size_t later, size_t earlier, bool inferred) const {
  const Box region = Before(earlier).Region();
  return After(later).saved == Before(earlier).saved && After(later).atomic == Before(earlier).atomic &&
         After(later).Region().extent == region.extent &&
         Set(later, {.before = earlier, .start = region.offset, .same_operation = true, .inferred = inferred});
}

}  // namespace dumpdiff
