#include "pipeline/sources/attention/case_pairs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "formats/core/element_codec.h"

namespace dumpdiff {
namespace {

using Loaded = Result<CaseTensor>;

bool IsAbsent(const Loaded& loaded) { return !loaded && loaded.error().not_found; }

// Kernels and goldens write an infinity of either sign, or the lowest float32, for a row that sees no key.
Loaded WithOneValueForNoKey(Loaded lse) {
  if (!lse || !IsFloat(lse->tensor.view.type)) return lse;
  const TensorView& view = lse->tensor.view;
  std::vector<std::byte> elements = DenseCopy(view);
  for (size_t at = 0; at < elements.size(); at += BytesOf(view.type)) {
    const double value = DecodeElement(view.type, &elements[at]);
    if (std::isinf(value) || value == std::numeric_limits<float>::lowest())
      EncodeElement(view.type, -HUGE_VAL, &elements[at]);
  }
  if (Status intact = lse->tensor.CheckIntact(); !intact) return Forward(intact);
  return CaseTensor{Tensor::Owning(std::move(elements), view.type, view.shape), lse->from_text};
}

class CasePairer {
 public:
  CasePairer(CaseFolder& folder, std::string_view name, const CaseOptions& options, StageClock& clock)
      : folder_(folder), name_(name), options_(options), clock_(clock) {}

  PairedCase Run() {
    using enum CasePart;
    const Loaded npu = folder_.Load("npu_out");
    const Loaded gpu = folder_.Load("gpu_out");
    if (IsAbsent(npu) && IsAbsent(gpu))
      return PairedCase::Obstructed({ObstacleKind::kNotProduced, "there is neither npu_out nor gpu_out"});
    ChoosePrecision(gpu, npu);
    const Loaded cpu = LoadGolden("cpu_out", &AttentionResult::out);
    if (IsAbsent(npu)) {
      Warn("there is no npu_out, so gpu_out decides");
      Add(kCpuGpu, kAttentionRowName, cpu, gpu).manner.remark_on_pass = "gpu_out, as there is no npu_out";
    } else if (IsAbsent(gpu)) {
      if (options_.three_way) Warn("there is no gpu_out, so the two-way rule applies");
      Add(kCpuNpu, kAttentionRowName, cpu, npu);
    } else {
      Add(kCpuNpu, kAttentionRowName, cpu, npu, options_.three_way ? &gpu : nullptr);
      Add(kCpuGpu, "attn:cpu-gpu", cpu, gpu).labels.informational = true;
      Add(kGpuNpu, "attn:gpu-npu", gpu, npu).labels.informational = true;
      if (!gpu && !options_.three_way) paired_.warnings.push_back(gpu.error().message);
    }
    if (AddLse(!IsAbsent(npu))) {
      std::rotate(paired_.pairs.begin() + 1, paired_.pairs.end() - 1, paired_.pairs.end());
      std::rotate(paired_.parts.begin() + 1, paired_.parts.end() - 1, paired_.parts.end());
    }
    return std::move(paired_);
  }

 private:
  void Warn(std::string_view text) { paired_.warnings.push_back(fmt::format("{}: {}", folder_.Path(), text)); }

  // Without a stated type, the GPU's values tell the precision, so that a coarse NPU output cannot loosen its own
  // limits.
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
      return tl::unexpected(Error{fmt::format("there is neither {} nor q, k and v", stem), true});
    }
    if (!computed_) {
      const StageClock::Scope computing(clock_, Stage::kCompare);
      computed_ = folder_.ComputeGolden();
      const std::vector<std::string>& unknown = folder_.Parameters().unknown_names;
      if (!folder_.HasCaseFile()) Warn("there is no case.json, so the golden is computed without a mask");
      if (!unknown.empty()) Warn(fmt::format("the golden ignores the parameters {}", fmt::join(unknown, ", ")));
    }
    if (!*computed_) return Forward(*computed_);
    return CaseTensor{**computed_.*part};
  }

  Pair& Add(CasePart part, const char* name, const Loaded& golden, const Loaded& tested,
            const Loaded* benchmark = nullptr) {
    paired_.parts.push_back(part);
    // Only a golden can be absent, and a damaged file outranks that.
    for (const bool absent : {false, true}) {
      for (const Loaded* side : {&tested, &golden, benchmark}) {
        if (side == nullptr || *side || IsAbsent(*side) != absent) continue;
        return paired_.pairs.emplace_back(
            Pair::Obstructed(name, {absent ? ObstacleKind::kNoGolden : ObstacleKind::kDamaged, side->error().message}));
      }
    }
    Pair& pair = paired_.pairs.emplace_back(Pair{{.name = name, .key = name}, golden->tensor, tested->tensor});
    if (benchmark != nullptr) pair.benchmark = (*benchmark)->tensor;
    pair.subject.symbol = name_;
    pair.manner = {.rule_for_pypto = options_.on_its_own ? "" : "fa-v1",
                   .precision = part == CasePart::kLse ? std::nullopt : precision_,
                   .level = options_.level,
                   .skips_empty = true};
    const CaseParameters& parameters = folder_.Parameters();
    if (part != CasePart::kLse && (parameters.layout_q || parameters.layout_out))
      pair.manner.circumstances.axes = NameOf(parameters.OutLayout());
    return pair;
  }

  // Adds the pair of log-sum-exps, and returns whether the case has one.
  bool AddLse(bool has_npu_output) {
    const std::optional<int64_t> requested = folder_.Parameters().return_softmax_lse;
    if (requested == 0 || (!folder_.Has("npu_lse") && (!requested || !has_npu_output))) return false;
    if (folder_.Has("npu_lse")) {
      Add(CasePart::kLse, "lse", WithOneValueForNoKey(LoadGolden("cpu_lse", &AttentionResult::lse)),
          WithOneValueForNoKey(folder_.Load("npu_lse")));
    } else {
      paired_.parts.push_back(CasePart::kLse);
      paired_.pairs.push_back(
          Pair::Obstructed("lse", {ObstacleKind::kNoLse, "return_softmax_lse is set, but the file is absent"}));
    }
    return true;
  }

  CaseFolder& folder_;
  std::string_view name_;
  const CaseOptions& options_;
  StageClock& clock_;
  std::optional<ElementType> precision_;
  std::optional<Result<AttentionResult>> computed_;
  PairedCase paired_;
};

}  // namespace

PairedCase PairCase(CaseFolder& folder, std::string_view name, const CaseOptions& options, StageClock& clock) {
  return CasePairer(folder, name, options, clock).Run();
}

}  // namespace dumpdiff
