#include "pipeline/sources/attention/case_folder.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/reader.h"
#include "formats/tensor_files/tensor_file.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_geometry.h"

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
  if (folder.has_case_file_) {
    Result<CaseParameters> parameters = ReadCaseFile(directory);
    if (!parameters) return Forward(parameters);
    folder.parameters_ = std::move(*parameters);
  }
  if (!folder.parameters_.dtype) folder.parameters_.dtype = defaults.dtype;
  if (!folder.parameters_.layout_q) folder.parameters_.layout_q = defaults.layout_q;
  return folder;
}

std::optional<Shape> CaseFolder::StatedShapeOf(const std::string& stem) const {
  const Result<CaseShapes> shapes = StatedShapes(parameters_);
  if (!shapes) return std::nullopt;
  if (stem.ends_with("_out")) return StoredShape(parameters_.OutLayout(), shapes->Out());
  if (stem.ends_with("_lse")) return LseShape(parameters_.OutLayout(), shapes->q);
  return stem == "q" ? shapes->q : stem == "k" ? shapes->k : shapes->v;
}

Result<CaseTensor> CaseFolder::Load(const std::string& stem) {
  const auto found = files_.find(stem);
  if (found == files_.end()) return tl::unexpected(Error{fmt::format("{} has no {}", path_, stem), true});
  std::vector<std::string>& paths = found->second;
  std::sort(paths.begin(), paths.end());
  if (paths.size() > 1) return Fail("{} and {} both are {}; remove one", paths[0], BaseName(paths[1]), stem);
  ReadOptions options{.io = io_};
  if (HasExtensionAmong(paths[0], {".bin"})) {
    options.dtype = stem.ends_with("_lse") ? ElementType::kFloat32 : parameters_.dtype;
    options.shape = StatedShapeOf(stem);
  } else if (stem.size() == 1) {
    // Rounding q, k and v to their type again undoes the eight decimals of a text file.
    options.dtype = parameters_.dtype;
  }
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
  const Result<AttentionProblem> problem = MakeProblem(parameters_, inputs[0].view, inputs[1].view, inputs[2].view);
  if (!problem) return Forward(path_, problem);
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
