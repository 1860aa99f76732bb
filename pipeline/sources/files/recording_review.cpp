#include "pipeline/sources/files/recording_review.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The last wrong tensor that each call has had, among its inputs and the outputs of the calls inside it.
class WrongSoFar {
 public:
  explicit WrongSoFar(const Recording& recording) : calls_(recording.calls), by_call_(calls_.size(), kNobody) {}

  size_t Last() const { return last_; }

  // An input may have come from anywhere, and so may the output of a call whose inputs were not recorded.
  size_t BehindTensor(const RecordedTensor& tensor) const {
    const size_t own = by_call_[tensor.is_output ? tensor.call : calls_[tensor.call].parent];
    return own != kNobody || (tensor.is_output && calls_[tensor.call].has_inputs) ? own : last_;
  }

  void Add(const RecordedTensor& tensor) {
    last_ = by_call_[calls_[tensor.call].parent] = tensor.item;
    if (!tensor.is_output) by_call_[tensor.call] = tensor.item;
  }

 private:
  const std::vector<RecordedCall>& calls_;
  std::vector<size_t> by_call_;
  size_t last_ = kNobody;
};

std::string CallsAroundText(const Recording& recording, size_t call) {
  std::vector<std::string_view> names;
  for (call = recording.calls[call].parent; call != kNobody && call != 0; call = recording.calls[call].parent)
    names.push_back(recording.calls[call].name);
  return names.empty() ? "" : fmt::format("in {}", fmt::join(names, ", in "));
}

}  // namespace

RecordingReview::RecordingReview(std::vector<Recording> recordings, size_t items, bool by_growth, Lookups lookups)
    : recordings_(std::move(recordings)),
      by_growth_(by_growth),
      lookups_(std::move(lookups)),
      is_recorded_(items),
      tensors_(items) {
  for (const Recording& recording : recordings_) {
    for (const RecordedTensor& tensor : recording.tensors) is_recorded_[tensor.item] = true;
  }
}

void RecordingReview::Note(const Row& row, const Comparison* comparison, bool is_missing) {
  const bool is_measured = comparison != nullptr && row.compared;
  tensors_[row.item] = {is_measured ? comparison->error : nullptr, is_measured && row.rule == kGrowthRuleName,
                        row.IsWrong(), row.verdict == Verdict::kFail && is_missing};
}

bool RecordingReview::IsWrong(size_t item, std::span<const GrowthVerdict> growth) const {
  if (growth.empty()) return tensors_[item].is_wrong && !tensors_[item].is_missing;
  return growth[item].kind == GrowthVerdict::kJump || growth[item].kind == GrowthVerdict::kInherited;
}

void RecordingReview::AddToFlow(const Recording& recording, std::span<const GrowthVerdict> growth, Dataflow& flow,
                                Origins& origins) const {
  WrongSoFar wrong(recording);
  std::vector<size_t> last_ended(recording.calls.size(), kNobody);  // inside each call
  bool is_first_input = true;                                       // nothing has come yet but inputs of one call
  for (const RecordedTensor& tensor : recording.tensors) {
    const RecordedCall& call = recording.calls[tensor.call];
    const size_t blamed = tensor.is_output ? tensor.call : call.parent;
    const size_t previous = last_ended[blamed];
    if (tensor.is_output) last_ended[call.parent] = tensor.call;
    is_first_input &= !tensor.is_output && tensor.call == recording.tensors.front().call;
    if (!IsWrong(tensor.item, growth)) continue;
    size_t source = wrong.BehindTensor(tensor);
    if (!growth.empty() && tensors_[tensor.item].is_open)
      source = growth[tensor.item].kind == GrowthVerdict::kJump ? kNobody : source == kNobody ? wrong.Last() : source;
    wrong.Add(tensor);
    Value& value = flow.values[tensor.item] = {.state = ValueState::kWrong, .time = flow.steps.size()};
    if (source != kNobody) {
      flow.steps.push_back({{}, {{tensor.item, {flow.writer_groups.size()}}}});
      flow.writer_groups.push_back({.writers = {source}});
      continue;
    }
    Origin origin{&recording,
                  is_first_input ? tensor.call : blamed,
                  tensor.call,
                  "",
                  growth.empty() ? "" : growth[tensor.item].reason,
                  is_first_input};
    if (!is_first_input && (!tensor.is_output || previous != kNobody)) {
      origin.between =
          fmt::format("between {} and {}", previous == kNobody ? "its start" : recording.calls[previous].name,
                      tensor.is_output ? "its end" : call.name);
    }
    flow.steps.push_back(is_first_input ? Step{{{.value = tensor.item, .partly_unwritten = true}}}
                                        : Step{{}, {{tensor.item}}});
    const std::string& name = recording.calls[origin.blamed].name;
    value.site = flow.sites.size();
    flow.sites.push_back('-' + Printable(name.substr(0, name.find('#'))));
    origins.emplace(tensor.item, std::move(origin));
  }
}

std::string RecordingReview::WhatGrowthFinds() {
  std::vector<GrowthVerdict> growth(tensors_.size());
  std::vector<MeasuredTensor> own = tensors_;
  for (MeasuredTensor& tensor : tensors_) tensor.is_open = tensor.error != nullptr;
  Dataflow flow{std::vector<Value>(tensors_.size())};
  Origins origins;
  for (const Recording& recording : recordings_) {
    JudgeGrowth(recording, tensors_, growth);
    AddToFlow(recording, growth, flow, origins);
  }
  tensors_ = std::move(own);
  if (origins.empty()) return "--rule growth finds no jump: the errors grow as rounding does";
  const Origin& first = origins.begin()->second;
  return fmt::format("--rule growth finds {}, in {}{}{}",
                     origins.size() == 1 ? "one jump" : fmt::format("{} jumps, the first", origins.size()),
                     first.recording->calls[first.blamed].name, first.reason.empty() ? "" : ": ", first.reason);
}

Review RecordingReview::Conclude(Findings& findings) {
  constexpr int64_t kManyFailures = 8;
  Review review{.flow = {.values = std::vector<Value>(tensors_.size()), .sites = {""}, .is_one_cause_a_site = true}};
  if (by_growth_) review.growth.resize(tensors_.size());
  for (const Recording& recording : recordings_) {
    if (by_growth_) {
      for (std::string& remark : JudgeGrowth(recording, tensors_, review.growth)) {
        if (findings.notes.size() < kManyFailures) findings.notes.push_back(std::move(remark));
      }
    }
    AddToFlow(recording, review.growth, review.flow, origins_);
    const auto wrong = std::ranges::find_if(
        recording.tensors, [&](const RecordedTensor& tensor) { return IsWrong(tensor.item, review.growth); });
    if (!first_wrong_ && wrong != recording.tensors.end()) first_wrong_ = wrong->item;
  }
  const auto failures =
      std::ranges::count_if(tensors_, [](const MeasuredTensor& tensor) { return tensor.is_wrong && tensor.error; });
  if (!by_growth_ && failures >= std::clamp<int64_t>(std::ssize(tensors_) / 2, 2, kManyFailures))
    findings.notes.push_back(WhatGrowthFinds());
  return review;
}

void RecordingReview::Describe(Tracing& tracing, Findings& findings) const {
  constexpr double kOtherValues = 0.05;
  for (size_t number = 0; number < tracing.causes.size(); ++number) {
    const size_t item = tracing.witnesses[number].front();
    const Origin& origin = origins_.at(item);
    const std::vector<RecordedCall>& calls = origin.recording->calls;
    Cause& cause = tracing.causes[number];
    cause.operation = Printable(calls[origin.blamed].name);
    const bool is_msprobes = ParseMsprobeCallName(calls[origin.call].name).has_value();
    for (const std::string& trait :
         {origin.reason, origin.between, is_msprobes ? CallsAroundText(*origin.recording, origin.blamed) : ""}) {
      if (!trait.empty()) cause.traits.push_back(Printable(trait));
    }
    const MeasuredError* error = tensors_[item].error.get();
    if (error == nullptr && is_msprobes && cause.role == Role::kOrigin && origin.blamed == origin.call)
      cause.traits.emplace_back("its inputs agree in their statistics, which does not prove them equal");
    const bool is_inside = origin.blamed == origin.call && !origin.between.empty();
    const std::string line = lookups_.source_line(item, calls[is_inside ? origin.blamed : origin.call].name);
    if (!line.empty()) cause.source = {Printable(line)};
    if (origin.is_first_input && number == 0 &&
        (by_growth_ || error == nullptr || !IsFloat(error->type) || error->spread.whole > kOtherValues)) {
      findings.warnings.push_back(
          fmt::format("the recordings do not line up: they had other inputs or weights, since {} differs already",
                      lookups_.name(item)));
    }
  }
  findings.error_curve = ErrorCurve(tracing);
}

// Where there are too many outputs, each point is the worst of some neighbours.
std::vector<ErrorPoint> RecordingReview::ErrorCurve(const Tracing& tracing) const {
  constexpr size_t kMostPoints = 2000;
  std::vector<std::tuple<bool, float, size_t>> all;  // whether it is an origin, its error and its item
  for (const Recording& recording : recordings_) {
    for (const auto& [item, call, is_output] : recording.tensors) {
      const MeasuredError* error = tensors_[item].error.get();
      if (error == nullptr || !(origins_.contains(item) || (is_output && IsFloat(error->type)))) continue;
      all.emplace_back(
          origins_.contains(item),
          error->spread.stray_nonfinite > 0 ? HUGE_VAL : std::max(error->spread.whole, error->differing_share), item);
    }
  }
  std::vector<ErrorPoint> curve;
  const size_t step = all.size() / kMostPoints + 1;
  for (size_t first = 0; first < all.size() && all.size() > 1; first += step) {
    const auto [is_origin, error, item] =
        std::ranges::max(std::span(all).subspan(first, std::min(step, all.size() - first)));
    curve.push_back({lookups_.name(item), error,
                     is_origin                             ? Mark::kOrigin
                     : tracing.RoleOf(item) == Role::kNone ? Mark::kRight
                                                           : Mark::kInherited});
  }
  return curve;
}

}  // namespace dumpdiff
