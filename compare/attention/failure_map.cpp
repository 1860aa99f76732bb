#include "compare/attention/failure_map.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

ElementError ErrorBetween(double golden, double tested, const Rule& rule) {
  const double difference = std::abs(tested - golden);
  if (difference == 0) return {};
  if (std::isfinite(difference)) {
    return {difference, difference / (std::abs(golden) + 1e-6),
            TestElement(rule.test, golden, tested, difference).over_tolerance};
  }
  const bool accepted =
      golden == tested ? rule.match.infinities : rule.match.nans && std::isnan(golden) && std::isnan(tested);
  return accepted ? ElementError{} : ElementError{HUGE_VAL, HUGE_VAL, true};
}

RowPattern PatternOf(int64_t failures, int64_t runs, int64_t row_size) {
  if (failures == row_size) return RowPattern::kWholeRow;
  if (failures >= 8 * runs) return RowPattern::kLongRuns;
  return 5 * runs >= 4 * failures ? RowPattern::kScattered : RowPattern::kMixed;
}

}  // namespace

void FailureGroup::Add(const FailureGroup& other) {
  failures += other.failures;
  elements += other.elements;
  max_error = std::max(max_error, other.max_error);
  failing_error_sum += other.failing_error_sum;
}

FailureMap::FailureMap(TensorView golden, TensorView tested, std::vector<Sequence> batches, const Rule& rule)
    : golden_(std::move(golden)), tested_(std::move(tested)), batches_(std::move(batches)), rule_(rule) {
  const int64_t heads = golden_.shape[1];
  const int64_t tokens = golden_.shape[2];
  rows_.resize(golden_.shape[0] * heads * tokens);
  tbb::parallel_for(int64_t{0}, static_cast<int64_t>(rows_.size()), [&](int64_t number) {
    RowTotals& row = rows_[number];
    for (const ElementError& error : ErrorsAt(number / tokens / heads, number / tokens % heads, number % tokens)) {
      row.failures += error.fails ? 1 : 0;
      row.failing_error_sum += error.fails ? error.absolute : 0;
      row.max_error = std::max(row.max_error, error.absolute);
      if (std::isfinite(error.relative)) row.max_relative = std::max(row.max_relative, error.relative);
    }
  });
}

std::vector<ElementError> FailureMap::ErrorsAt(int64_t index, int64_t head, int64_t token) const {
  const int64_t size = RowSize();
  std::vector<double> values(2 * size);
  DecodeToken(golden_, index, head, token, values.data());
  DecodeToken(tested_, index, head, token, values.data() + size);
  std::vector<ElementError> errors(size);
  for (int64_t d = 0; d < size; ++d) errors[d] = ErrorBetween(values[d], values[size + d], rule_);
  return errors;
}

std::vector<ElementError> FailureMap::ErrorsOf(int64_t batch, int64_t head, int64_t position) const {
  return ErrorsAt(batches_[batch].index, head, batches_[batch].start + position);
}

size_t FailureMap::RowNumber(const RowPlace& place) const {
  const Sequence& sequence = batches_[place.batch];
  return (sequence.index * golden_.shape[1] + place.head) * golden_.shape[2] + sequence.start + place.position;
}

FailureGroup FailureMap::GroupOf(const RowPlace& place) const {
  const RowTotals& row = rows_[RowNumber(place)];
  return {0, row.failures, RowSize(), row.max_error, row.failing_error_sum};
}

void FailureMap::ForEachRowOf(int64_t batch, const std::function<void(const RowPlace&)>& visit) const {
  for (int64_t head = 0; head < golden_.shape[1]; ++head) {
    for (int64_t position = 0; position < batches_[batch].length; ++position) visit({batch, head, position});
  }
}

std::vector<FailureGroup> FailureMap::RankBy(int64_t RowPlace::*axis, int64_t extent) const {
  std::vector<FailureGroup> groups(extent);
  for (int64_t batch = 0; batch < std::ssize(batches_); ++batch) {
    ForEachRowOf(batch, [&](const RowPlace& place) { groups[place.*axis].Add(GroupOf(place)); });
  }
  for (int64_t index = 0; index < extent; ++index) {
    groups[index].index = index;
    if (groups[index].failures == 0) groups[index].max_error = 0;
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const FailureGroup& a, const FailureGroup& b) { return a.Ratio() > b.Ratio(); });
  return groups;
}

std::vector<FailureGroup> FailureMap::WorstBatches() const { return RankBy(&RowPlace::batch, std::ssize(batches_)); }
std::vector<FailureGroup> FailureMap::WorstHeads() const { return RankBy(&RowPlace::head, golden_.shape[1]); }

std::vector<FailureGroup> FailureMap::WorstPositions() const {
  int64_t longest = 0;
  for (const Sequence& sequence : batches_) longest = std::max(longest, sequence.length);
  return RankBy(&RowPlace::position, longest);
}

std::vector<Panel> FailureMap::WorstPanels() const {
  std::vector<Panel> panels;
  for (int64_t batch = 0; batch < std::ssize(batches_); ++batch) {
    ForEachRowOf(batch, [&](const RowPlace& place) {
      if (place.position == 0) panels.push_back({batch, place.head});
      panels.back().totals.Add(GroupOf(place));
      panels.back().max_relative = std::max(panels.back().max_relative, rows_[RowNumber(place)].max_relative);
    });
  }
  std::stable_sort(panels.begin(), panels.end(), [](const Panel& a, const Panel& b) {
    return std::pair(a.totals.Ratio(), a.max_relative) > std::pair(b.totals.Ratio(), b.max_relative);
  });
  return panels;
}

WorstRow FailureMap::WorstRowOf(int64_t batch) const {
  WorstRow worst;
  ForEachRowOf(batch, [&](const RowPlace& place) {
    const int64_t failures = rows_[RowNumber(place)].failures;
    if (failures > worst.failures) worst = {place.head, place.position, failures};
  });
  const std::vector<ElementError> errors = ErrorsOf(batch, worst.head, worst.position);
  for (int64_t d = 0; d < RowSize(); ++d) {
    if (!errors[d].fails) continue;
    if (d == 0 || !errors[d - 1].fails) worst.runs.push_back({d, d});
    worst.runs.back().last = d;
  }
  worst.pattern = PatternOf(worst.failures, std::ssize(worst.runs), RowSize());
  return worst;
}

std::vector<FailureGroup> FailureMap::Chunks(int64_t batch, int64_t head, int64_t step) const {
  std::vector<FailureGroup> chunks;
  for (int64_t position = 0; position < batches_[batch].length; ++position) {
    if (position % step == 0) chunks.push_back({position});
    chunks.back().Add(GroupOf({batch, head, position}));
  }
  return chunks;
}

}  // namespace dumpdiff
