// Ideas in which the values are right but in the wrong places.
#include <fmt/core.h>

#include <numeric>

#include "compare/symptoms/hypothesis.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostAxesSwapped = 6;

// Reads the golden at any index, and gives the pages of a large mapped file back as it goes.
class GoldenReader {
 public:
  explicit GoldenReader(const Evidence& evidence) : view_(evidence.golden), trim_(evidence.sampled) {}

  double operator()(int64_t index) const {
    constexpr int kJumpsBetweenTrims = 512;
    if (trim_ && view_.storage != nullptr && std::abs(index - last_) > 1024 && ++jumps_ % kJumpsBetweenTrims == 0) {
      view_.storage->DoneReading(view_.Span());
    }
    last_ = index;
    return DecodeElement(view_.type, view_.Element(index));
  }

 private:
  const TensorView& view_;
  bool trim_;
  mutable int64_t last_ = 0;
  mutable int64_t jumps_ = 0;
};

// The golden's elements are taken as a tensor of `shape` and read with its axes in `order`.
Hypothesis Permuted(Symptom symptom, std::string words, const Evidence& evidence, const Shape& shape,
                    const std::vector<size_t>& order) {
  return {symptom, std::move(words),
          [shape, order, strides = RowMajorStrides(shape), golden = GoldenReader(evidence)](const Probe& element) {
            int64_t rest = element.index;
            int64_t source = 0;
            for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
              source += rest % shape[*axis] * strides[*axis];
              rest /= shape[*axis];
            }
            return golden(source);
          }};
}

// `order` must be its own inverse. The tested tensor may be stored in it, or may have been read as if stored in it.
void AddBothWays(Symptom symptom, const std::array<std::string, 2>& words, const Evidence& evidence, const Shape& shape,
                 const std::vector<size_t>& order, std::vector<Hypothesis>& ideas) {
  Shape reordered;
  for (const size_t axis : order) reordered.push_back(shape[axis]);
  ideas.push_back(Permuted(symptom, words[0], evidence, shape, order));
  if (reordered != shape) ideas.push_back(Permuted(symptom, words[1], evidence, reordered, order));
}

void AddSwappedAxes(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  const Shape& shape = evidence.golden.shape;
  const size_t rank = shape.size();
  std::vector<size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (size_t second = rank; second-- > 1 && rank <= kMostAxesSwapped;) {
    for (size_t first = second; first-- > 0;) {
      if (shape[first] == 1 || shape[second] == 1) continue;
      std::vector<size_t> order = axes;
      std::swap(order[first], order[second]);
      const std::string swapped = fmt::format("axes {} and {} are swapped", first, second);
      const bool oblong_matrix = first + 2 == rank && shape[first] != shape[second];
      AddBothWays(Symptom::kTransposed,
                  {oblong_matrix ? swapped + ": stored column by column" : swapped, swapped + " in reading"}, evidence,
                  shape, order, ideas);
    }
  }
  if (rank < 4) return;  // below, reversing is one of the swaps
  AddBothWays(Symptom::kTransposed,
              {"all axes are reversed: stored in Fortran order", "all axes are reversed in reading"}, evidence, shape,
              {axes.rbegin(), axes.rend()}, ideas);
}

void AddNzOrders(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  const Shape& shape = evidence.golden.shape;
  if (shape.size() < 2) return;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  // NZ blocks are usually 32 bytes wide, but the matrix unit also leaves 16 columns of float32, and a golden may have a
  // wider type than the device.
  for (const int64_t block : {8, 16, 32, 4}) {
    if (columns % block != 0 || columns == block || rows == 1) continue;
    const Shape blocked = {evidence.golden.Count() / rows / columns, rows, columns / block, block};
    AddBothWays(Symptom::kNzLayout,
                {fmt::format("in NZ order, with blocks of {} columns, where the golden is ND", block),
                 fmt::format("in ND order where the golden is NZ, with blocks of {} columns", block)},
                evidence, blocked, {0, 2, 1, 3}, ideas);
  }
}

// Every stretch of `period` elements is rotated by `distance`.
struct Shift {
  int64_t distance = 0;
  int64_t period = 0;

  int64_t SourceOf(int64_t index) const {
    const int64_t within = index % period;
    return index - within + (within - distance + period) % period;
  }
  // What moves in at the edge need not be what moved out: it may be zeros or a neighbour's data.
  bool MovesIn(int64_t index) const {
    const int64_t from = index % period - distance;
    return (from < 0 || from >= period) && 4 * std::abs(distance) <= period;
  }
};

class ShiftSearch {
 public:
  explicit ShiftSearch(const Evidence& evidence) : evidence_(evidence), golden_(evidence) {}

  // Looks for the anchor's tested value in the golden; each find suggests a distance.
  void From(const Probe& anchor) {
    constexpr int64_t kReach = int64_t{1} << 19;
    const Shape& shape = evidence_.golden.shape;
    const double close = evidence_.scale.Significant(anchor.tested, anchor.tested);
    const int64_t count = evidence_.golden.Count();
    const int64_t reach = evidence_.sampled ? kReach : count;
    const std::array<FlatRange, 1> near = {
        {{std::max<int64_t>(anchor.index - reach, 0), std::min(anchor.index + reach, count)}}};
    WalkValues(evidence_.golden, evidence_.golden, near, [&](const ValueBlock& block) {
      for (size_t i = 0; i < block.golden.size(); ++i) {
        if (!(std::abs(block.golden[i] - anchor.tested) <= close)) continue;
        const int64_t source = block.first + static_cast<int64_t>(i);
        for (int64_t period = count, axis = 0; period > 1 && source / period == anchor.index / period;
             period /= shape[axis++]) {
          int64_t distance = (anchor.index - source + period) % period;
          if (2 * distance > period) distance -= period;
          Consider({distance, period});
        }
      }
      return true;
    });
  }

  std::optional<Shift> Best() const { return best_; }

 private:
  void Consider(Shift shift) {
    const size_t probes = evidence_.probes.size();
    size_t misses = 0;
    size_t hits = 0;
    double residual = 0;
    // The probes are taken in a scattered order, so that the first few refute a wrong distance.
    for (size_t i = 0; i < probes; ++i) {
      const Probe& probe = evidence_.probes[(probes / 2 + i * 37) % probes];
      const double predicted = golden_(shift.SourceOf(probe.index));
      if (Accounts(predicted, probe, evidence_.scale)) {
        ++hits;
        residual += std::isfinite(predicted) ? std::abs(predicted - probe.tested) : 0;
      } else if (!shift.MovesIn(probe.index) && ++misses > 1 + hits / 4) {
        return;
      }
    }
    const auto merit = std::tuple(probes - hits, residual, std::abs(shift.distance), -shift.period);
    if (2 * hits < probes || (best_ && merit >= best_merit_)) return;
    best_ = shift;
    best_merit_ = merit;
  }

  const Evidence& evidence_;
  GoldenReader golden_;
  std::optional<Shift> best_;
  std::tuple<size_t, double, int64_t, int64_t> best_merit_;
};

std::string ShiftWords(Shift shift, const Shape& shape) {
  const int64_t steps = std::abs(shift.distance);
  std::string words = fmt::format("shifted by {} element{} towards the {}", steps, steps == 1 ? "" : "s",
                                  shift.distance > 0 ? "end" : "start");
  if (shift.period != ElementCount(shape)) words += fmt::format(" within every {}", shift.period);
  if (shape.size() > 1 && steps % shape.back() == 0) words += fmt::format(", which is {} rows", steps / shape.back());
  return words;
}

void AddShift(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  // The anchors are large values, which are rare and so suggest few distances. Each half gives one, in case the first
  // moved in at the edge.
  const auto smaller = [](const Probe& a, const Probe& b) {
    return (std::isfinite(a.tested) ? std::abs(a.tested) : 0) < (std::isfinite(b.tested) ? std::abs(b.tested) : 0);
  };
  const auto middle = evidence.probes.begin() + std::ssize(evidence.probes) / 2;
  const auto quarter = std::ssize(evidence.probes) / 4;
  ShiftSearch search(evidence);
  search.From(*std::max_element(middle - quarter, middle, smaller));
  if (!search.Best()) search.From(*std::max_element(middle, middle + quarter, smaller));
  if (!search.Best()) search.From(*middle);
  const std::optional<Shift> shift = search.Best();
  if (!shift) return;
  ideas.push_back({Symptom::kShifted, ShiftWords(*shift, evidence.golden.shape),
                   [shift = *shift, golden = GoldenReader(evidence)](const Probe& element) {
                     return shift.MovesIn(element.index) ? element.tested : golden(shift.SourceOf(element.index));
                   }});
}

// Moving elements about keeps the size of the values.
bool HasGoldensMagnitude(const Totals& totals) {
  const Wide golden = totals.golden.abs_sum;
  return totals.tested.abs_sum >= golden / 2 && totals.tested.abs_sum <= golden * 1.5;
}

}  // namespace

std::vector<Hypothesis> LayoutHypotheses(const Evidence& evidence) {
  std::vector<Hypothesis> ideas;
  if (evidence.significant < 2 || !HasGoldensMagnitude(evidence.statistics)) return ideas;
  AddSwappedAxes(evidence, ideas);
  AddNzOrders(evidence, ideas);
  if (evidence.significant >= 4) AddShift(evidence, ideas);
  return ideas;
}

}  // namespace dumpdiff
