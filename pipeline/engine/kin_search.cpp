#include "pipeline/engine/kin_search.h"

#include "compare/symptoms/kin.h"
#include "compare/symptoms/locate.h"
#include "pipeline/model/parallel_parts.h"

namespace dumpdiff {
namespace {

// A kernel whose first origins hold no part of another tensor is not worth reading the kin of all its others.
constexpr size_t kOriginsTriedFirst = 32;

bool MayBeForeign(Symptom symptom) {
  using enum Symptom;
  return IsStatistical(symptom) || symptom == kScaled || symptom == kOffset || symptom == kAffine ||
         symptom == kScaledByAxis || symptom == kOffsetByAxis;
}

bool IsOneTask(const Labels& a, const Labels& b) {
  return a.task && b.task && a.device == b.device &&
         std::tie(a.task->callop, a.task->task, a.task->seq) == std::tie(b.task->callop, b.task->task, b.task->seq);
}

bool IsOwnInput(const Labels& other, const Labels& row) {
  if (row.task)
    return IsOneTask(other, row) && row.task->operand.starts_with("output") && other.task->operand.starts_with("input");
  const size_t end = row.name.rfind(".output");
  return end != std::string::npos && other.name.starts_with(row.name.substr(0, end) + ".input");
}

std::string KinWords(const Labels& other, const Labels& row) {
  if (IsOwnInput(other, row))
    return "its own " + (other.task ? other.task->operand : "input " + other.name) +
           ", as if the operation had been skipped";
  if (!other.task || !row.task || other.device != row.device || other.task->callop != row.task->callop ||
      other.task->operand != row.task->operand)
    return other.name;
  const TaskLabels& task = *other.task;
  const std::string when = task.loops.empty() ? fmt::format("task {}", task.task) : task.loops;
  if (task.offset == row.task->offset) return fmt::format("the same tile in another iteration, {}", when);
  return fmt::format("its tile at {}{}", ShapeText(task.offset), task.loops == row.task->loops ? "" : ", " + when);
}

void NameForeign(const Labels& other, const TensorView& tested, Row& row) {
  Diagnosis& diagnosis = row.diagnosis;
  const std::string before =
      IsPattern(diagnosis.symptom) ? ", and so " + diagnosis.detail.substr(0, diagnosis.detail.find(';')) : "";
  diagnosis.symptom = Symptom::kForeign;
  diagnosis.detail = fmt::format("the values of {}{}; {}", KinWords(other, row), before,
                                 LocationWords({diagnosis.where}, tested.shape, tested.type, ""));
}

bool NoteTies(const Pair& values, const TensorPair& indices, Row& row) {
  const TensorView& view = values.tested->view;
  const bool is_sibling =
      !row.task || (IsOneTask(values.labels, row) && values.labels.task->operand.starts_with("output"));
  if (!is_sibling || view.shape != indices.golden.view.shape) return false;
  const Ties ties = TiesAmong(view, indices.golden.view, indices.tested.view);
  if (ties.tied == 0 || ties.tied + ties.last < ties.differing) return false;
  const std::string words =
      fmt::format("the indices differ only where {}, which passes, has ties{}, so either order may be right",
                  row.task ? values.labels.task->operand : values.labels.name, ties.last > 0 ? " or ends" : "");
  row.diagnosis.detail = words + "; " + row.diagnosis.detail;
  return true;
}

}  // namespace

KinSearch::Sums KinSearch::SumsOf(const SideTotals& values, int64_t count) {
  if (values.finite == 0) return {count};
  return {count, static_cast<float>(values.abs_sum), static_cast<float>(values.sum), static_cast<float>(values.max)};
}

void KinSearch::Note(const Row& row) {
  if (!row.compared || row.item >= sums_.size()) return;
  sums_[row.item] = SumsOf(row.figures->golden, row.figures->total);
  sums_[row.item].passes = !row.IsWrong();
}

// The likeliest few, nearest first.
std::vector<size_t> KinSearch::ItemsWithSumsOf(const Row& row) const {
  constexpr ptrdiff_t kMostWeighed = 512;
  constexpr size_t kMostReturned = 3;
  const Sums own = SumsOf(row.figures->tested, row.figures->total);
  // Rounding errors cancel in a sum. Either side may be the narrower type.
  const float step = 0x1p-7F;
  const float doubt = own.abs_sum * (4 * step / std::sqrt(static_cast<float>(own.count)) + 1e-3F);
  const auto middle = std::ranges::lower_bound(sorted_, Rank{own.count, own.abs_sum, 0}.Key(), {}, &Rank::Key);
  std::vector<std::tuple<float, size_t, size_t>> found;
  for (auto each = middle - std::min(kMostWeighed, middle - sorted_.begin());
       each != sorted_.end() && each < middle + kMostWeighed; ++each) {
    const size_t item = each->item;
    const Sums& other = sums_[item];
    const float apart = std::abs(other.abs_sum - own.abs_sum) + std::abs(other.sum - own.sum);
    const float tops_apart = std::abs(other.largest - own.largest);
    if (item == row.item || other.count != own.count ||
        !(apart <= doubt && tops_apart <= 2 * step * std::abs(own.largest)))
      continue;
    found.emplace_back(apart / doubt + tops_apart / (step * std::abs(own.largest) + 1e-30F),
                       std::max(item, row.item) - std::min(item, row.item), item);
  }
  std::sort(found.begin(), found.end());
  std::vector<size_t> items;
  for (size_t i = 0; i < std::min(found.size(), kMostReturned); ++i) items.push_back(std::get<2>(found[i]));
  return items;
}

void KinSearch::Reconsider(Source& source, Row& row, bool may_be_tied, bool looks_for_parts) const {
  const bool may_be_foreign = MayBeForeign(row.diagnosis.symptom) && row.role != Role::kInherited;
  const bool is_partial = 10 * VolumeOf(row.diagnosis.where) < 9 * row.figures->total;
  std::vector<size_t> items = may_be_foreign ? ItemsWithSumsOf(row) : std::vector<size_t>();
  // The task's own input comes before a tensor elsewhere with the same values.
  const bool needs_kin = may_be_tied || !items.empty() || (may_be_foreign && is_partial && looks_for_parts);
  if (!needs_kin) return;
  std::vector<size_t> kin = source.KinOf(row.item).value_or(std::vector<size_t>());
  std::erase_if(kin, [&](size_t item) {
    const bool is_copy = !items.empty() && sums_[item].abs_sum == sums_[items.front()].abs_sum;
    return sums_[item].count != row.figures->total || !(is_partial || may_be_tied || is_copy);
  });
  items.insert(items.begin(), kin.begin(), kin.end());
  const std::optional<TensorPair> own = items.empty() ? std::nullopt : source.Reload(row);
  if (!own || own->golden.view.shape != row.shape || own->tested.view.shape != row.shape) return;
  for (const size_t item : items) {
    const std::optional<Pair> other = source.PairAgain(item);
    if (!other || other->golden->view.Count() != row.figures->total ||
        other->tested->view.shape != other->golden->view.shape)
      continue;
    if (may_be_tied && sums_[item].passes && NoteTies(*other, *own, row)) return;
    // Test data often has tiles that are multiples of each other, so only an input outranks a factor or an offset.
    if (!may_be_foreign || (IsPattern(row.diagnosis.symptom) && !IsOwnInput(other->labels, row))) continue;
    if (!HoldsValuesOf(other->golden->view, own->golden.view, own->tested.view, row.diagnosis.where)) continue;
    row.foreign_item = item;
    return NameForeign(other->labels, own->tested.view, row);
  }
}

void KinSearch::Reconsider(Source& source, std::span<HeldRow> rows) {
  std::vector<HeldRow*> first;
  std::vector<HeldRow*> later;
  std::map<std::pair<uint64_t, Symptom>, size_t> of_kernel;
  for (HeldRow& row : rows) {
    if (row.item >= sums_.size() || row.state != ValueState::kWrong || row.informational) continue;
    if (!row.has_wrong_indices && (row.role == Role::kInherited || !MayBeForeign(row.symptom))) continue;
    const bool is_late = row.kernel && ++of_kernel[{*row.kernel, row.symptom}] > kOriginsTriedFirst;
    (is_late ? later : first).push_back(&row);
  }
  if (first.empty() || !source.KinOf(first.front()->item)) return;
  sorted_ = LargeVector<Rank>(sums_.size());
  for (uint32_t item = 0; item < sums_.size(); ++item) sorted_[item] = {sums_[item].count, sums_[item].abs_sum, item};
  SortInParallel(sorted_, [](const Rank& a, const Rank& b) { return a.Key() < b.Key(); });
  const auto reconsider = [&](HeldRow& held, bool looks_for_parts) {
    held.Update([&](Row& row) { Reconsider(source, row, held.has_wrong_indices, looks_for_parts); });
  };
  ForEachInParallel(first.size(), 1, [&](size_t i) { reconsider(*first[i], true); });
  std::set<std::optional<uint64_t>> promising;
  for (const HeldRow* row : first) {
    if (row->symptom == Symptom::kForeign) promising.insert(row->kernel);
  }
  ForEachInParallel(later.size(), 1, [&](size_t i) { reconsider(*later[i], promising.contains(later[i]->kernel)); });
}

}  // namespace dumpdiff
