#include "pipeline/trace/roles.h"

#include <tuple>
#include <unordered_map>

namespace dumpdiff {
namespace {

// How far a step may magnify the largest error of an input that passes.
constexpr float kPlausibleGrowth = 4;

// Of the values offered, finds the root that accounts for most: one that spoils its readers, then the earliest.
class BestRoot {
 public:
  BestRoot(const std::vector<Value>& values, const std::vector<Lineage>& lineages)
      : values_(values), lineages_(lineages) {}

  // Returns whether it is the best so far.
  bool Offer(size_t value) {
    const Lineage& lineage = lineages_[value];
    if (lineage.root == kNobody) return false;
    const auto rank = [&](size_t root, bool spoils) { return std::tuple(!spoils, values_[root].time, root); };
    if (Found() && rank(lineage.root, lineage.spoils) >= rank(root_, spoils_)) return false;
    root_ = lineage.root;
    spoils_ = lineage.spoils;
    return true;
  }

  bool Found() const { return root_ != kNobody; }
  bool Spoils() const { return spoils_; }
  Lineage Inherited(bool spoils) const { return Found() ? Lineage{root_, Role::kInherited, spoils} : Lineage{}; }

 private:
  const std::vector<Value>& values_;
  const std::vector<Lineage>& lineages_;
  size_t root_ = kNobody;
  bool spoils_ = false;
};

// An input that passes accounts only for an error that has no pattern and is not much larger than its own.
bool CouldGrowInto(const Value& input, const Value& output) {
  if (IsPattern(output.symptom)) return false;
  return output.rms_error <= kPlausibleGrowth * input.largest_error ||
         (output.symptom == Symptom::kSparse && input.state == ValueState::kOutliers);
}

class RoleTracer {
 public:
  explicit RoleTracer(const Dataflow& flow) : flow_(flow), values_(flow.values), lineages_(values_.size()) {}

  std::vector<Lineage> Run() {
    for (const Step& step : flow_.steps) {
      for (const Read& read : step.reads) lineages_[read.value] = OfRead(read);
      for (const Write& write : step.writes) lineages_[write.value] = OfWrite(write, step);
    }
    for (const Whole& whole : flow_.wholes) {
      if (values_[whole.value].state == kWrong) lineages_[whole.value] = OfWhole(whole);
    }
    for (size_t value = 0; value < values_.size(); ++value) {
      Lineage& lineage = lineages_[value];
      if (values_[value].state != kWrong || lineage.root == kNobody) continue;
      lineage.root = FinalRoot(value);
      lineage.reported = lineages_[lineage.root].reported = true;
    }
    return std::move(lineages_);
  }

 private:
  using enum ValueState;

  Lineage OfRead(const Read& read) const {
    const ValueState state = values_[read.value].state;
    if (state == kIdentical) return {};
    BestRoot upstream(values_, lineages_);
    bool all_judged = true;
    for (const size_t writer : read.writers) {
      upstream.Offer(writer);
      all_judged &= values_[writer].state != kNotCompared;
    }
    if (state < kOutliers) return upstream.Inherited(state == kNotCompared && upstream.Spoils());
    const auto begins_here = [&](Role role) {
      return Lineage{.root = read.value, .role = role, .spoils = state == kWrong, .late_writer = read.late_writer};
    };
    if (read.writer_unknown && (read.changed_in_memory || !upstream.Spoils())) return begins_here(Role::kUnknown);
    if (read.changed_in_memory) return begins_here(read.late_writer == kNobody ? Role::kOverwritten : Role::kReadEarly);
    if (upstream.Spoils() || (upstream.Found() && !read.partly_unwritten && all_judged)) {
      return upstream.Inherited(state == kWrong || upstream.Spoils());
    }
    return begins_here(read.partly_unwritten && all_judged ? Role::kBadInput : Role::kUnknown);
  }

  // The writer that spoils its readers and accounts for most, if any.
  size_t WorstOf(const WriterGroup& group) {
    if (const auto known = worst_of_groups_.find(&group); known != worst_of_groups_.end()) return known->second;
    BestRoot best(values_, lineages_);
    size_t worst = kNobody;
    const auto offer = [&](size_t writer) {
      if (writer != kNobody && lineages_[writer].spoils && best.Offer(writer)) worst = writer;
    };
    for (const size_t writer : group.writers) offer(writer);
    for (const auto& part : group.parts) offer(WorstOf(*part));
    return worst_of_groups_[&group] = worst;
  }

  Lineage OfWrite(const Write& write, const Step& step) {
    const Value& output = values_[write.value];
    if (output.state == kIdentical) return {};
    BestRoot upstream(values_, lineages_);
    Lineage origin{write.value, write.writer_unknown ? Role::kUnknown : Role::kOrigin, output.state == kWrong};
    origin.unseen_input = write.input_unseen;
    for (const Read& read : step.reads) {
      if (lineages_[read.value].spoils || CouldGrowInto(values_[read.value], output)) upstream.Offer(read.value);
      origin.skipped_input |= values_[read.value].state == kNotCompared;
      origin.outlying_input |= values_[read.value].state == kOutliers;
    }
    if (output.state == kRight) return upstream.Inherited(false);
    for (const size_t group : write.unseen_sources) {
      if (const size_t source = WorstOf(flow_.writer_groups[group]); source != kNobody) upstream.Offer(source);
    }
    if (output.state != kNotCompared)
      return upstream.Found() ? upstream.Inherited(origin.spoils || upstream.Spoils()) : origin;
    if (write.sum == kNobody) return upstream.Spoils() ? upstream.Inherited(true) : Lineage{};
    return values_[write.sum].state == kWrong ? OfAddendOfWrongSum(write, step, upstream) : Lineage{};
  }

  // An addend has no verdict of its own, so another output of its step speaks for it.
  Lineage OfAddendOfWrongSum(const Write& write, const Step& step, BestRoot upstream) const {
    for (const Write& sibling : step.writes) {
      if (lineages_[sibling.value].root == sibling.value) upstream.Offer(sibling.value);
    }
    for (const size_t earlier : write.earlier_addends) {
      if (lineages_[earlier].root != write.sum) upstream.Offer(earlier);
    }
    return upstream.Spoils() ? upstream.Inherited(true) : Lineage{write.sum, Role::kInherited, true};
  }

  // A wrong whole whose parts are all right is an origin: they lie in the wrong place, or do not add up.
  Lineage OfWhole(const Whole& whole) const {
    BestRoot upstream(values_, lineages_);
    for (const size_t part : whole.parts) {
      if (FinalRoot(part) != whole.value && values_[part].state != kRight) upstream.Offer(part);
    }
    return upstream.Found() ? upstream.Inherited(true) : Lineage{whole.value, Role::kOrigin, true};
  }

  // Readers of a sum take it for their root before it is known whether the sum inherits.
  size_t FinalRoot(size_t value) const {
    size_t root = lineages_[value].root;
    while (root != kNobody && lineages_[root].root != kNobody && lineages_[root].root != root)
      root = lineages_[root].root;
    return root;
  }

  const Dataflow& flow_;
  const std::vector<Value>& values_;
  std::vector<Lineage> lineages_;
  std::unordered_map<const WriterGroup*, size_t> worst_of_groups_;
};

}  // namespace

std::vector<Lineage> TraceRoles(const Dataflow& flow) { return RoleTracer(flow).Run(); }

}  // namespace dumpdiff
