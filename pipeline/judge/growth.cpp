#include "pipeline/judge/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pipeline/judge/error_allowance.h"

namespace dumpdiff {
namespace {

constexpr size_t kTensorsRemembered = 16;
constexpr double kSlackBetweenModules = 1.4;  // attention and gates lie there, and magnify more than a module
constexpr double kCoarsestArithmetic = 0.02;  // such as 8-bit weights

bool IsNamedAsRouter(std::string_view name) {
  name = name.substr(0, name.find('#'));
  const std::string_view own = name.substr(name.rfind('.') + 1);
  return own == "gate" || own == "wg" || name.find("router") != std::string_view::npos ||
         name.find("Router") != std::string_view::npos || name.find(".gate.") != std::string_view::npos;
}

class GrowthWalk {
 public:
  GrowthWalk(const Recording& recording, std::span<const MeasuredTensor> tensors, std::span<GrowthVerdict> verdicts)
      : recording_(recording), tensors_(tensors), verdicts_(verdicts), scopes_(recording.calls.size()) {}

  std::vector<std::string> Run() {
    for (position_ = 0; position_ < recording_.tensors.size(); ++position_) {
      const RecordedTensor& place = recording_.tensors[position_];
      const MeasuredTensor& tensor = tensors_[place.item];
      GrowthVerdict verdict = VerdictOn(place, tensor);
      if (verdict.kind == kRoutedElsewhere) scopes_[place.call].has_other_tokens = true;
      if (verdict.kind != kNone && verdict.kind != kRoutedElsewhere) Remember(place, tensor, verdict.kind);
      verdicts_[place.item] = std::move(verdict);
    }
    return std::move(remarks_);
  }

 private:
  using enum GrowthVerdict::Kind;

  // What a call has had so far: its inputs, and the outputs of the calls inside it.
  struct Scope {
    ErrorSizes level;
    bool has_floats = false;
    bool has_wrong = false;
    bool is_rerouted = false;  // a router in it may have chosen other experts for some tokens
    bool has_other_tokens = false;
    const MeasuredError* first_input = nullptr;
  };

  const RecordedCall& CallOf(const RecordedTensor& place) const { return recording_.calls[place.call]; }
  size_t ParentOf(size_t call) const { return call == 0 ? 0 : recording_.calls[call].parent; }
  bool IsLeafOutput(const RecordedTensor& place) const { return place.is_output && !CallOf(place).has_children; }

  // The call whose code made the tensor, or the nearest one around it that has seen anything.
  const Scope& MakerOf(const RecordedTensor& place) const {
    size_t call = place.is_output ? place.call : ParentOf(place.call);
    while (call != 0 && !scopes_[call].has_floats && !scopes_[call].has_wrong) call = ParentOf(call);
    return scopes_[call];
  }

  bool AnyAround(size_t call, bool Scope::*flag) const {
    while (call != 0 && !(scopes_[call].*flag)) call = ParentOf(call);
    return scopes_[call].*flag;
  }

  GrowthVerdict VerdictOn(const RecordedTensor& place, const MeasuredTensor& tensor) {
    GrowthVerdict verdict;
    if (tensor.is_open) {
      verdict = IsFloat(tensor.error->type) ? OnFloats(place, *tensor.error) : OnIntegers(place, *tensor.error);
    } else if (tensor.is_wrong && !tensor.is_missing) {
      verdict.kind = has_fault_ ? kInherited : kJump;
    } else if (tensor.error) {
      verdict.kind = kRight;
    }
    const bool differs = verdict.kind == kJump || verdict.kind == kInherited || tensor.is_missing;
    const bool has_other_tokens =
        AnyAround(place.call, &Scope::has_other_tokens) ||
        (!place.is_output && !MakerOf(place).has_wrong && AnyAround(ParentOf(place.call), &Scope::is_rerouted));
    return differs && has_other_tokens ? GrowthVerdict{kRoutedElsewhere} : verdict;
  }

  // Indices that were chosen by inexact values may differ where those are nearly tied, and rounded values by a step.
  GrowthVerdict OnIntegers(const RecordedTensor& place, const MeasuredError& tensor) {
    if (tensor.differing_share == 0) return {kRight};
    const Scope& maker = MakerOf(place);
    const std::string words = fmt::format("{:.2g}% of the integers differ", 100 * tensor.differing_share);
    if (maker.has_wrong) return {kInherited, 0, words + ", after a wrong tensor"};
    const bool is_handed_on = std::ranges::any_of(near_ties_, [&](const MeasuredError* other) {
      return other->golden_sum == tensor.golden_sum && other->differing_share == tensor.differing_share;
    });
    const double noise = maker.level.whole;
    const bool is_chosen = (place.is_output || AnyAround(place.call, &Scope::is_rerouted)) && noise > 0 &&
                           tensor.differing_share <= std::min(0.05 + 20 * noise, 0.5);
    const bool is_rounded = BytesOf(tensor.type) == 1 && tensor.type != ElementType::kBool && noise > 0 &&
                            tensor.largest_error <= 1 + 256 * noise && tensor.differing_share <= 0.05 + 100 * noise;
    if (!is_handed_on && !is_chosen && !is_rounded) return {has_fault_ ? kInherited : kJump, 0, words};
    KeepAmongLatest(&tensor, near_ties_);
    if (is_chosen && !is_rounded && place.is_output) scopes_[ParentOf(place.call)].is_rerouted = true;
    return {kRight, 0, words + ", as near ties of the values before them explain"};
  }

  Allowance AllowanceFor(const RecordedTensor& place, const MeasuredError& tensor) const {
    Allowance allowance{MakerOf(place).level, std::max(RoundingOf(tensor.type), arithmetic_),
                        IsLeafOutput(place) && CallOf(place).has_inputs ? 1 : kSlackBetweenModules};
    if (tensor.of_benchmark) return {*tensor.of_benchmark, RoundingOf(tensor.type)};
    // A call may also read tensors that were not recorded as its inputs.
    std::vector<const MeasuredError*> typical = latest_right_;
    const auto middle = typical.begin() + std::ssize(typical) / 2;
    std::ranges::nth_element(typical, middle, {}, [](const MeasuredError* other) { return other->spread.whole; });
    if (!typical.empty()) allowance.before.RaiseTo((*middle)->spread);
    for (const MeasuredError* other : latest_right_) {
      const bool is_the_same = other->count == tensor.count && other->golden_sum == tensor.golden_sum &&
                               other->spread.whole == tensor.spread.whole;
      if (is_the_same) allowance.before.RaiseTo(other->spread);
    }
    allowance.AdmitMagnification(tensor, latest_right_, IsLeafOutput(place));
    allowance.minds_single_rows = !place.is_output || !scopes_[place.call].is_rerouted;
    return allowance;
  }

  GrowthVerdict OnFloats(const RecordedTensor& place, const MeasuredError& tensor) {
    const Allowance allowance = AllowanceFor(place, tensor);
    const Excess excess = allowance.ExcessOf(tensor);
    const double error = tensor.spread.whole;
    const Scope& maker = MakerOf(place);
    if (const int64_t stray = tensor.spread.stray_nonfinite; stray > 0) {
      return {maker.has_wrong ? kInherited : kJump, allowance.before.whole + allowance.rounding,
              fmt::format("{} not finite on one side", stray)};
    }
    const char* source = tensor.of_benchmark ? "the benchmark's " : "";
    if (excess.ratio > 1 && (has_fault_ ? IsSecondFault(place, tensor, excess) : !TakesAsArithmetic(place, tensor))) {
      if (!has_fault_) before_fault_ = allowance;
      before_fault_.before.RaiseTo(largest_right_);
      return {kJump, allowance.before.whole + allowance.rounding,
              fmt::format("{} jumps from {}{:.2g} to {:.2g}", excess.measure, source, excess.before, excess.error)};
    }
    if (!has_fault_ || (excess.ratio <= 1 && (!maker.has_wrong || tensor.of_benchmark)))
      return {kRight, 0, fmt::format("an error of {:.2g} after {}{:.2g}", error, source, allowance.before.whole)};
    Allowance unfaulty{before_fault_.before, std::max(allowance.rounding, before_fault_.rounding), 0.6};
    unfaulty.before.RaiseTo(largest_right_);
    const Excess lasting = unfaulty.ExcessOf(tensor);
    const bool is_wrong = lasting.ratio > 1 || excess.ratio > 1;
    return {is_wrong ? kInherited : kRight, unfaulty.before.whole + unfaulty.rounding,
            fmt::format("{} is {:.2g}, and was {:.2g} before the first jump", lasting.measure, lasting.error,
                        lasting.before)};
  }

  // An error that is already there spreads from row to row, and grows more than noise does.
  bool IsSecondFault(const RecordedTensor& place, const MeasuredError& tensor, const Excess& excess) const {
    const Scope& maker = MakerOf(place);
    const bool has_own_inputs = IsLeafOutput(place) && CallOf(place).has_inputs;
    if (has_own_inputs && !maker.has_wrong) return excess.ratio > 2;
    const ErrorSizes& known = has_own_inputs ? maker.level : largest_;
    return !has_unmeasured_fault_ &&
           tensor.spread.whole >
               (has_own_inputs ? 5 : 20) * std::max({known.whole, known.worst_row, known.worst_column});
  }

  // Calls of one kind differ only in the numbers in their names.
  std::string KindOf(const RecordedTensor& place, const MeasuredError& tensor) const {
    std::string kind = CallOf(place).name;
    std::erase_if(kind, [](char c) { return c == '#' || (c >= '0' && c <= '9'); });
    const MeasuredError* input = scopes_[place.call].first_input;
    return kind + (input == nullptr ? '-' : input->count == tensor.count ? '=' : '~');
  }

  // A port may compute in less than it stores, as with TF32 or 8-bit weights. That shows as noise from the first call
  // of some kind on, and adds up with the calls that follow.
  bool TakesAsArithmetic(const RecordedTensor& place, const MeasuredError& tensor) {
    constexpr size_t kLeadingCalls = 3;
    constexpr size_t kCallsToAddUp = 8;
    const double error = tensor.spread.whole;
    if (tensor.of_benchmark || error > kCoarsestArithmetic || !IsFormless(tensor)) return false;
    const bool is_first = IsLeafOutput(place) && (leaves_ < kLeadingCalls || !kinds_.contains(KindOf(place, tensor)));
    if (!is_first && leaves_ > 0) return false;
    size_t later_calls = 0;
    double later_error = 0;
    for (const RecordedTensor& later : std::span(recording_.tensors).subspan(position_ + 1)) {
      const MeasuredError* other = tensors_[later.item].error.get();
      if (other == nullptr || !IsLeafOutput(later) || !IsFloat(other->type)) continue;
      ++later_calls;
      later_error = std::max(later_error, other->spread.whole);
    }
    if (place.is_output && later_calls >= kCallsToAddUp && later_error < 1.25 * error) return false;
    arithmetic_ = error;
    remarks_.push_back(
        fmt::format("From {} on, an error of {:.2g} without a pattern is taken as that of a narrower arithmetic",
                    CallOf(place).name, error));
    return true;
  }

  static void KeepAmongLatest(const MeasuredError* tensor, std::vector<const MeasuredError*>& latest) {
    if (latest.size() == kTensorsRemembered) latest.erase(latest.begin());
    latest.push_back(tensor);
  }

  void Remember(const RecordedTensor& place, const MeasuredTensor& tensor, GrowthVerdict::Kind kind) {
    Scope& own = scopes_[place.call];
    Scope& reader = place.is_output ? scopes_[ParentOf(place.call)] : own;
    const MeasuredError* error = tensor.error.get();
    const bool is_float = error != nullptr && IsFloat(error->type);
    has_fault_ |= kind != kRight;
    reader.has_wrong |= kind != kRight;
    has_unmeasured_fault_ |= kind != kRight && (!is_float || error->spread.stray_nonfinite > 0);
    if (!place.is_output && error != nullptr && error->differing_share > 0) own.is_rerouted = true;
    if (!is_float) return;
    reader.has_floats = true;
    reader.level.RaiseTo(error->spread);
    largest_.RaiseTo(error->spread);
    if (!place.is_output && own.first_input == nullptr) own.first_input = error;
    if (IsLeafOutput(place)) {
      ++leaves_;
      kinds_.insert(KindOf(place, *error));
    }
    if (place.is_output && IsBlindRouter(place, *error)) reader.is_rerouted = true;
    if (kind != kRight) return;
    if (!has_fault_) largest_right_.RaiseTo(error->spread);
    KeepAmongLatest(error, latest_right_);
  }

  // A router whose scores are inexact, and whose choices were not recorded.
  bool IsBlindRouter(const RecordedTensor& place, const MeasuredError& scores) const {
    const MeasuredError* input = scopes_[place.call].first_input;
    if (scores.spread.whole < 1e-5 || input == nullptr || scores.count >= input->count ||
        !IsNamedAsRouter(CallOf(place).name))
      return false;
    for (const RecordedTensor& next : std::span(recording_.tensors).subspan(position_ + 1)) {
      if (next.call != place.call) break;
      if (const auto& other = tensors_[next.item].error; other && !IsFloat(other->type)) return false;
    }
    const std::shared_ptr<const MeasuredError>& before = tensors_[recording_.tensors[position_ - 1].item].error;
    return !before || IsFloat(before->type);
  }

  const Recording& recording_;
  std::span<const MeasuredTensor> tensors_;
  std::span<GrowthVerdict> verdicts_;
  size_t position_ = 0;
  std::vector<Scope> scopes_;  // by call
  std::vector<const MeasuredError*> latest_right_;
  std::vector<const MeasuredError*> near_ties_;
  ErrorSizes largest_;
  ErrorSizes largest_right_;  // before the first fault
  Allowance before_fault_;
  bool has_fault_ = false;
  bool has_unmeasured_fault_ = false;
  double arithmetic_ = 0;
  size_t leaves_ = 0;
  std::set<std::string> kinds_;
  std::vector<std::string> remarks_;
};

}  // namespace

std::vector<std::string> JudgeGrowth(const Recording& recording, std::span<const MeasuredTensor> tensors,
                                     std::span<GrowthVerdict> verdicts) {
  return GrowthWalk(recording, tensors, verdicts).Run();
}

}  // namespace dumpdiff
