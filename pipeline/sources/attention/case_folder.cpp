#include "pipeline/sources/attention/case_folder.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/reader.h"
#include "formats/tensor_files/tensor_file.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_geometry.h"
#include "pipeline/sources/attention/saved_case.h"

namespace dumpdiff {
namespace {

bool HasExtensionAmong(std::string_view name, std::initializer_list<std::string_view> extensions) {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](std::string_view one) { return EqualIgnoringCase(ExtensionOf(name), one); });
}

Result<CaseParameters> ReadCaseFile(const Directory& folder) {
  const std::string name(kCaseFileName);
  const Result<std::string> text = ReadFileStart(folder, name, kLargestCaseFile + 1);
  if (!text) return Forward(text);
  if (text->size() > kLargestCaseFile) return Fail("{}: it is larger than 16 MiB", folder.PathOf(name));
  Result<CaseParameters> parameters = ParseCaseParameters(*text);
  return parameters ? parameters : Forward(folder.PathOf(name), parameters);
}

bool HoldsBFloat16Values(const TensorView& view) {
  constexpr int64_t kSamples = 4096;
  constexpr size_t kEnoughDistinct = 16;  // a few round numbers fit every type
  constexpr double kTextRounding = 6e-9;
  std::set<double> distinct;
  for (int64_t i = 0; i < view.Count(); i += view.Count() / kSamples | 1) {
    const double value = DecodeElement(view.type, view.Element(i));
    if (!std::isfinite(value)) continue;
    if (std::abs(RoundTo(ElementType::kBFloat16, value) - value) > 2 * kTextRounding) return false;
    // The smallest values of float16 have as few digits.
    if (std::abs(value) >= 0x1p-14) distinct.insert(value);
  }
  return distinct.size() >= kEnoughDistinct;
}

}  // namespace

std::string_view TensorStem(std::string_view file_name) {
  if (!HasExtensionAmong(file_name, {".txt", ".csv", ".tsv", ".npy", ".npz", ".safetensors", ".pt", ".pth", ".bin"})) {
    return {};
  }
  return file_name.substr(0, file_name.rfind('.'));
}

Result<CaseFolder> CaseFolder::Open(const std::string& path, const CaseParameters& defaults, const IoPolicy& io) {
  CaseFolder folder;
  folder.path_ = path;
  folder.io_ = io;
  const Directory directory(path);
  const Status listed = directory.List([&](std::string_view name, bool is_folder) {
    folder.has_case_file_ |= name == kCaseFileName;
    if (!is_folder) folder.files_[std::string(TensorStem(name))].push_back(directory.PathOf(name));
  });
  if (!listed) return Forward(listed);
  const bool has_json = folder.has_case_file_;
  if (Status opened = folder.OpenSavedInputs(); !opened) return Forward(opened);
  if (has_json) {
    Result<CaseParameters> parameters = ReadCaseFile(directory);
    if (!parameters) return Forward(parameters);
    folder.parameters_ = std::move(*parameters);
  }
  if (!folder.parameters_.dtype) folder.parameters_.dtype = defaults.dtype;
  if (!folder.parameters_.layout_q) folder.parameters_.layout_q = defaults.layout_q;
  if (Status opened = folder.OpenSavedOutputs("golden", "cpu"); !opened) return Forward(opened);
  // A damaged output fails when it is loaded.
  for (const std::string side : {"gpu", "npu"}) std::ignore = folder.OpenSavedOutputs(side + "_out", side);
  return folder;
}

void CaseFolder::Replace(const std::string& stem, const std::string& path) {
  const std::string side = stem.substr(0, stem.find('_'));
  files_[stem] = {path};
  saved_.erase(stem);
  saved_.erase(side + "_lse");
  std::ignore = OpenSavedOutputs(stem, side);
}

Status CaseFolder::OpenSavedInputs() {
  const auto found = files_.find("inputs");
  if (found == files_.end() || !HasExtensionAmong(found->second.front(), {".pt"})) return {};
  const Result<TensorFile> file = OpenTensorFile(found->second.front(), {.io = io_, .lists_values = true});
  if (!file) return Forward(file);
  Result<CaseParameters> parameters = SavedParameters(*file);
  if (!parameters) return Forward(found->second.front(), parameters);
  parameters_ = std::move(*parameters);
  has_case_file_ = true;
  for (const TensorEntry& entry : file->tensors) {
    if (entry.name == "q" || entry.name == "k" || entry.name == "v" || entry.name == "sinks")
      saved_[entry.name] = entry;
  }
  return {};
}

Status CaseFolder::OpenSavedOutputs(const std::string& stem, const std::string& side) {
  const auto found = files_.find(stem);
  if (found == files_.end() || found->second.size() > 1 || !HasExtensionAmong(found->second.front(), {".pt"}))
    return {};
  if (stem == "golden" && Has("cpu_out")) return {};
  const Result<TensorFile> file = OpenTensorFile(found->second.front(), {.io = io_});
  if (!file) return Forward(file);
  for (const TensorEntry& entry : file->tensors) {
    const bool is_wanted =
        entry.name == "out" || (entry.name == "lse" && parameters_.return_softmax_lse.value_or(0) != 0);
    if (is_wanted) saved_[side + "_" + entry.name] = entry;
  }
  has_saved_golden_ |= stem == "golden";
  return {};
}

Result<CaseTensor> CaseFolder::LoadSaved(const std::string& stem) {
  Result<Tensor> tensor = saved_.at(stem).load();
  if (!tensor) return Fail("{}", tensor.error().message);
  const Tensor saved = *tensor;
  bytes_read_ += saved.view.Span().size();
  if (stem.size() == 1) tensor = SavedInputAsBnsd(stem, saved, parameters_);
  if (stem == "cpu_out" && has_saved_golden_) {
    tensor = ViewAsBnsd(saved.view, Layout::kBnsd, {}).map([&](const TensorView& bnsd) {
      return InLayout(bnsd, parameters_.OutLayout());
    });
  }
  if (Status intact = saved.CheckIntact(); !intact) return Forward(intact);
  if (!tensor) return Forward(fmt::format("{}: {}", path_, stem), tensor);
  return CaseTensor{std::move(*tensor)};
}

std::optional<Shape> CaseFolder::StatedShapeOf(const std::string& stem) const {
  const Result<CaseShapes> shapes = StatedShapes(parameters_);
  if (!shapes || stem == "sinks") return std::nullopt;
  if (stem.ends_with("_out")) return StoredShape(parameters_.OutLayout(), shapes->Out());
  if (stem.ends_with("_lse")) return LseShape(parameters_.OutLayout(), shapes->q);
  return stem == "q" ? shapes->q : stem == "k" ? shapes->k : shapes->v;
}

Result<CaseTensor> CaseFolder::Load(const std::string& stem) {
  if (saved_.contains(stem)) return LoadSaved(stem);
  const auto found = files_.find(stem);
  if (found == files_.end()) return tl::unexpected(Error{fmt::format("{} has no {}", path_, stem), true});
  std::vector<std::string>& paths = found->second;
  std::sort(paths.begin(), paths.end());
  if (paths.size() > 1) return Fail("{} and {} both are {}; remove one", paths[0], BaseName(paths[1]), stem);
  ReadOptions options{.io = io_};
  if (HasExtensionAmong(paths[0], {".bin"})) {
    options.dtype = stem.ends_with("_lse") || stem == "sinks" ? ElementType::kFloat32 : parameters_.dtype;
    options.shape = StatedShapeOf(stem);
  } else if (stem.size() == 1) {
    // Rounding q, k and v to their type again undoes the eight decimals of a text file.
    options.dtype = parameters_.dtype;
  }
  // As the harness reads it.
  if (!options.dtype && HasTextExtension(paths[0])) options.dtype = ElementType::kFloat32;
  const Result<TensorFile> file = OpenTensorFile(paths[0], options);
  if (!file) return Fail("{}", file.error().message);
  if (file->tensors.size() != 1) return Fail("{} holds {} tensors, not one", paths[0], file->tensors.size());
  Result<Tensor> tensor = file->tensors.front().load();
  if (!tensor) return Fail("{}", tensor.error().message);
  bytes_read_ += file->bytes;
  return CaseTensor{std::move(*tensor), file->format == "text"};
}

Result<AttentionResult> CaseFolder::ComputeGolden() {
  std::vector<Tensor> inputs;
  for (const char* stem : {"q", "k", "v"}) {
    Result<CaseTensor> input = Load(stem);
    if (!input) return Forward(input);
    inputs.push_back(std::move(input->tensor));
  }
  Result<AttentionProblem> problem = MakeProblem(parameters_, inputs[0].view, inputs[1].view, inputs[2].view);
  if (!problem) return Forward(path_, problem);
  if (Has("sinks")) {
    const Result<CaseTensor> sinks = Load("sinks");
    if (!sinks) return Forward(sinks);
    const TensorView& view = sinks->tensor.view;
    if (view.Count() != problem->q.shape[1])
      return Fail("{}: sinks has {} values for {} query heads", path_, view.Count(), problem->q.shape[1]);
    for (int64_t head = 0; head < view.Count(); ++head)
      problem->sinks.push_back(DecodeElement(view.type, view.Element(head)));
  }
  AttentionResult result = ComputeAttention(*problem, parameters_.OutLayout());
  for (const Tensor& input : inputs) {
    if (Status intact = input.CheckIntact(); !intact) return Forward(intact);
  }
  return result;
}

ElementType ApparentPrecision(const CaseTensor& output) {
  const TensorView& view = output.tensor.view;
  if (view.type != ElementType::kFloat32) return view.type;
  if (HoldsBFloat16Values(view)) return ElementType::kBFloat16;
  return output.from_text ? ElementType::kFloat16 : ElementType::kFloat32;
}

}  // namespace dumpdiff
