#include "pipeline/cases/case_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dumpdiff {
namespace {

using Loaded = Result<CaseTensor>;

bool IsAbsent(const Loaded& loaded) { return !loaded && loaded.error().not_found; }

class CaseCheck {
 public:
  CaseCheck(CaseFolder& folder, std::string_view name, const CaseOptions& options, const Judge& judge)
      : folder_(folder), name_(name), options_(options), judge_(judge) {}

  CheckedCase Run() {
    const Loaded npu = folder_.Load("npu_out");
    const Loaded gpu = folder_.Load("gpu_out");
    if (IsAbsent(npu) && IsAbsent(gpu)) {
      return {UncheckedPair(kAttentionRowName, Verdict::kFail, "there is neither npu_out nor gpu_out")};
    }
    ChoosePrecision(gpu, npu);
    const Loaded cpu = LoadGolden("cpu_out", &AttentionResult::out);
    CheckedCase checked;
    if (IsAbsent(npu)) {
      Warn("there is no npu_out, so gpu_out decides");
      checked.attention = Compare(kAttentionRowName, "CPU-GPU", cpu, gpu, precision_);
      if (checked.attention.row.verdict == Verdict::kPass)
        checked.attention.row.reason = "gpu_out, as there is no npu_out";
    } else {
      checked.attention = CompareNpu(cpu, gpu, npu);
      if (!IsAbsent(gpu)) {
        checked.informational.push_back(Compare("attn:cpu-gpu", "CPU-GPU", cpu, gpu, precision_));
        checked.informational.push_back(Compare("attn:gpu-npu", "GPU-NPU", gpu, npu, precision_));
      }
      if (!gpu && !IsAbsent(gpu) && !options_.three_way) warnings_.push_back(gpu.error().message);
    }
    for (CheckedPair& pair : checked.informational) pair.row.informational = true;
    checked.lse = CheckLse(!IsAbsent(npu));
    checked.warnings = std::move(warnings_);
    return checked;
  }

 private:
  void Warn(std::string_view text) { warnings_.push_back(fmt::format("{}: {}", folder_.Path(), text)); }

  // Where the values must tell, the GPU's are asked, so that too coarse an output cannot choose looser limits for
  // itself.
  void ChoosePrecision(const Loaded& gpu, const Loaded& npu) {
    precision_ = folder_.Parameters().dtype;
    const Loaded& witness = !gpu || (npu && npu->tensor.view.type != ElementType::kFloat32) ? npu : gpu;
    if (precision_ || !witness) return;
    precision_ = ApparentPrecision(*witness);
    if (precision_ == ElementType::kBFloat16 && witness->tensor.view.type != precision_) {
      Warn("no Dtype is stated; the values are those of bfloat16, so its limits apply");
    }
  }

  Loaded LoadGolden(const std::string& stem, Tensor AttentionResult::*part) {
    if (!options_.recompute_golden && folder_.Has(stem)) return folder_.Load(stem);
    if (!folder_.HasInputs()) {
      if (options_.recompute_golden) return Fail("{}: --recompute-golden needs q, k and v", folder_.Path());
      return tl::unexpected(Error{fmt::format("no golden: there is neither {} nor q, k and v", stem), true});
    }
    if (!computed_) {
      const StageClock::Scope computing(judge_.Clock(), Stage::kCompare);
      computed_ = folder_.ComputeGolden();
      const std::vector<std::string>& unknown = folder_.Parameters().unknown_names;
      if (!folder_.HasCaseFile()) Warn("there is no case.json, so the golden is computed without a mask");
      if (!unknown.empty()) Warn(fmt::format("the golden ignores the parameters {}", fmt::join(unknown, ", ")));
    }
    if (!*computed_) return Forward(*computed_);
    return CaseTensor{**computed_.*part};
  }

  // A damaged file outranks an absent one.
  static std::optional<CheckedPair> Unreadable(std::string_view name, std::initializer_list<const Loaded*> sides) {
    std::optional<CheckedPair> unread;
    for (const Loaded* side : sides) {
      if (*side) continue;
      unread = UncheckedPair(name, IsAbsent(*side) ? Verdict::kSkip : Verdict::kError, side->error().message);
      if (!IsAbsent(*side)) break;
    }
    return unread;
  }

  Ruling RulingFor(const Row& row, const Tensor& golden, const Tensor& tested, std::optional<ElementType> type) const {
    return judge_.RulingFor({row.name, name_}, type.value_or(golden.view.type), type.value_or(tested.view.type));
  }

  void Complete(CheckedPair& pair, const CaseTensor& golden, const CaseTensor& tested,
                std::optional<ElementType> precision) const {
    if (precision && tested.tensor.view.type == ElementType::kFloat32) pair.row.dtype = NameOf(*precision);
    if (!pair.row.compared) return;
    pair.tensors = {golden.tensor, tested.tensor};
    pair.rule = RulingFor(pair.row, golden.tensor, tested.tensor, precision).rule;
  }

  CheckedPair Compare(std::string_view name, std::string title, const Loaded& golden, const Loaded& tested,
                      std::optional<ElementType> precision) const {
    if (std::optional<CheckedPair> unread = Unreadable(name, {&tested, &golden})) return std::move(*unread);
    CheckedPair pair = UncheckedPair(name, Verdict::kSkip, "no values: the tensor is empty");
    pair.title = std::move(title);
    Ruling ruling = RulingFor(pair.row, golden->tensor, tested->tensor, precision);
    if (CheckShape(golden->tensor, tested->tensor, tested->tensor, ruling, judge_, pair.row) &&
        tested->tensor.view.Count() > 0) {
      judge_.Compare(golden->tensor, tested->tensor, std::move(ruling), pair.row);
    }
    Complete(pair, *golden, *tested, precision);
    return pair;
  }

  CheckedPair CompareNpu(const Loaded& cpu, const Loaded& gpu, const Loaded& npu) {
    if (options_.three_way && IsAbsent(gpu)) Warn("there is no gpu_out, so the two-way rule applies");
    if (!options_.three_way || IsAbsent(gpu)) return Compare(kAttentionRowName, "CPU-NPU", cpu, npu, precision_);
    if (std::optional<CheckedPair> unread = Unreadable(kAttentionRowName, {&npu, &cpu, &gpu}))
      return std::move(*unread);
    CheckedPair pair = UncheckedPair(kAttentionRowName, Verdict::kSkip, "");
    pair.title = "CPU-NPU";
    pair.three_way =
        JudgeThreeWay(cpu->tensor, gpu->tensor, npu->tensor, {options_.level, precision_, name_}, judge_, pair.row);
    Complete(pair, *cpu, *npu, precision_);
    return pair;
  }

  std::optional<CheckedPair> CheckLse(bool has_npu_output) {
    const std::optional<int64_t> requested = folder_.Parameters().return_softmax_lse;
    if (requested == 0) return std::nullopt;
    if (folder_.Has("npu_lse")) {
      return Compare("lse", "CPU-NPU LSE", LoadGolden("cpu_lse", &AttentionResult::lse), folder_.Load("npu_lse"), {});
    }
    if (!requested || !has_npu_output) return std::nullopt;
    return UncheckedPair("lse", Verdict::kSkip, "no npu_lse: return_softmax_lse is set, but the file is absent");
  }

  CaseFolder& folder_;
  std::string_view name_;
  const CaseOptions& options_;
  const Judge& judge_;
  std::optional<ElementType> precision_;
  std::optional<Result<AttentionResult>> computed_;
  std::vector<std::string> warnings_;
};

}  // namespace

CheckedPair UncheckedPair(std::string_view name, Verdict verdict, std::string reason) {
  return {Row{.name = std::string(name), .verdict = verdict, .reason = std::move(reason), .key = std::string(name)}};
}

CheckedCase CheckCase(CaseFolder& folder, std::string_view name, const CaseOptions& options, const Judge& judge) {
  return CaseCheck(folder, name, options, judge).Run();
}

}  // namespace dumpdiff
