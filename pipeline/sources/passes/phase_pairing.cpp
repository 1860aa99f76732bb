#include "pipeline/sources/passes/phase_pairing.h"

#include <tbb/parallel_for_each.h>

#include "formats/pypto/data_types.h"
#include "pipeline/sources/passes/link_rules.h"

namespace dumpdiff {
namespace {

std::vector<Link> LinksBetween(const Phase& before, const Phase& after, bool of_two_runs = false) {
  std::vector<Link> links(after.operations.size());
  tbb::parallel_for_each(after.part_numbers.begin(), after.part_numbers.end(), [&](const auto& named) {
    const auto earlier = before.part_numbers.find(named.first);
    if (earlier == before.part_numbers.end()) return;
    const PartLinks part{before, after, before.parts[earlier->second], after.parts[named.second], links};
    LinkByNumbers(part);
    if (of_two_runs) RelinkArguments(part);
    LinkByStructure(part);
    LinkOrderedWrites(part);
    LinkThroughCopies(part);
  });
  return links;
}

// `link` leads from `operation` into `middle`, and `onward` from there into `first`.
Link Joined(const Operation& operation, const Link& link, const Phase& middle, const std::vector<Link>& onward,
            const Phase& first) {
  if (!link) return link;
  Operation between = middle.operations[link.before];
  Link next = onward[link.before];
  if (!link.reshaped.empty()) {
    next = LinkOfReshaped(first, between, next, link.reshaped);
    between = {.valid = Box::Whole(link.reshaped)};
  }
  Link joined = LinkOfBox(first, between, next, {link.start, operation.Region().extent});
  joined.inferred |= link.inferred;
  joined.widened |= link.widened;
  joined.same_operation = link.same_operation && next.same_operation;
  joined.half_written = !joined && next.half_written;
  if (joined && link.tensor != kNoOperation) joined.tensor = onward[link.tensor].tensor;
  return joined;
}

std::vector<Link> LinksOfStep(const PassStep& step) {
  const Phase& first = *step.before.phase;
  const Phase& last = *step.after.phase;
  const bool of_two_runs = step.before.saved != step.after.saved;
  std::vector<Link> direct = LinksBetween(first, last, of_two_runs);
  if (of_two_runs || &first + 1 >= &last) return direct;
  std::vector<Link> chain = LinksBetween(first, *(&first + 1));
  for (const Phase* middle = &first + 1; middle != &last; ++middle) {
    const Phase& next = *(middle + 1);
    std::vector<Link> links = LinksBetween(*middle, next);
    for (size_t i = 0; i < links.size(); ++i) links[i] = Joined(next.operations[i], links[i], *middle, chain, first);
    chain = std::move(links);
  }
  for (size_t i = 0; i < chain.size(); ++i) {
    if (!direct[i] || (direct[i].inferred && chain[i]))
      direct[i] = direct[i].half_written ? direct[i] : std::move(chain[i]);
  }
  return direct;
}

Result<Tensor> LoadSavedBox(const Directory& files, const Operation& operation, const Shape& shape, const Box& box,
                            const IoPolicy& io) {
  const std::string name(operation.file);
  const PyptoType& type = *PyptoTypeByName(operation.type_name);
  if (!CheckedElementCount(shape)) return Fail("{}: the shape {} is too large", files.PathOf(name), ShapeText(shape));
  const Result<std::shared_ptr<const InputFile>> file = InputFile::Open(files, name, io);
  if (!file) return Forward(file);
  const Result<Tensor> saved = DecodePyptoTensor(*file, (*file)->Content(), type, shape);
  if (!saved) return Forward(files.PathOf(name), saved);
  return saved->Slice({InValues(type, box.offset), InValues(type, box.extent)});
}

}  // namespace

PhasePairing::PhasePairing(const PassStep& step)
    : before_(*step.before.phase),
      after_(*step.after.phase),
      before_files_(Directory::Held(before_.folder)),
      after_files_(Directory::Held(after_.folder)),
      links_(LinksOfStep(step)) {}

Counterpart PhasePairing::Find(size_t after) const {
  const Operation& operation = after_.operations[after];
  const Link& link = links_[after];
  using enum ObstacleKind;
  const auto none = [](ObstacleKind kind, std::string words) {
    return Counterpart{.why_not = {kind, std::move(words), kind == kNoValues || kind == kHalfWritten}};
  };
  if (operation.saved == Saved::kNothing) return none(kNoValues, "the valid shape is empty");
  if (operation.saved == Saved::kAllocation) return none(kNoValues, "it only allocates a buffer");
  if (operation.saved == Saved::kScratch) return none(kNoValues, "it is a scratch output, which nothing reads");
  if (operation.saved == Saved::kEarlyView) return none(kNoValues, "it views a buffer that is filled later");
  if (link.half_written) return none(kHalfWritten, "the tensor is compared after its last write");
  const PyptoType* type = PyptoTypeByName(operation.type_name);
  if (type == nullptr || !type->element) return none(kUnsupportedType, std::string(operation.type_name));
  if (const std::string file(operation.file); !after_files_.SizeOf(file))
    return none(kNoFile, after_files_.PathOf(file));
  if (!link) return none(kNoCounterpart, fmt::format("nothing in {} is known to hold these values", before_.name));
  const Operation& before = before_.operations[link.before];
  if (const std::string file(before.file); !before_files_.SizeOf(file))
    return none(kNoFile, before_files_.PathOf(file));
  const Box region = operation.Region();
  return {&before, link.reshaped.empty() ? before.SavedShape() : link.reshaped, {link.start, region.extent}, region};
}

Pair PhasePairing::PairOf(size_t after, const Counterpart& counterpart, const IoPolicy& io) const {
  const Operation& operation = after_.operations[after];
  Pair pair{{.name = std::string(operation.file)}, tl::unexpected(counterpart.why_not)};
  if (counterpart.before == nullptr) {
    if (const PyptoType* type = PyptoTypeByName(operation.type_name)) pair.dtype = type->Label();
    pair.shape = operation.valid.extent;
    return pair;
  }
  const auto damaged = [](const Error& error) { return Obstacle{ObstacleKind::kDamaged, error.message}; };
  pair.golden = LoadSavedBox(before_files_, *counterpart.before, counterpart.before_shape, counterpart.before_box, io)
                    .map_error(damaged);
  if (pair.golden)
    pair.tested =
        LoadSavedBox(after_files_, operation, operation.SavedShape(), counterpart.after_box, io).map_error(damaged);
  pair.subject = {operation.symbol, {operation.opcode}, operation.func_hash};
  return pair;
}

}  // namespace dumpdiff
