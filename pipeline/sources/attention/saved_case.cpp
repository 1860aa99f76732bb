#include "pipeline/sources/attention/saved_case.h"

#include <nlohmann/json.hpp>

#include "formats/core/element_codec.h"

namespace dumpdiff {
namespace {

constexpr int64_t kMostParameterElements = int64_t{1} << 22;

nlohmann::json ListOfTensor(const TensorView& view) {
  nlohmann::json list = nlohmann::json::array();
  for (int64_t i = 0; i < view.Count(); ++i) {
    const double value = DecodeElement(view.type, view.Element(i));
    (view.shape.size() == 2 ? list[i / view.shape[1]] : list).push_back(value);
  }
  return list;
}

}  // namespace

Result<CaseParameters> SavedParameters(const TensorFile& inputs) {
  nlohmann::json members = nlohmann::json::object();
  for (const auto& [name, json] : inputs.header) {
    if (name != "input_layout" && name != "num_blocks") members[name] = nlohmann::json::parse(json, nullptr, false);
  }
  for (const TensorEntry& entry : inputs.tensors) {
    if (entry.name != "q" && ParameterDepth(entry.name) == 0) continue;
    const Result<Tensor> tensor = entry.load();
    if (!tensor) return Forward(tensor);
    if (entry.name == "q") {
      // The harness makes bfloat16 data for any name that it does not know.
      members["Dtype"] = NameOf(tensor->view.type);
    } else if (tensor->view.Count() > kMostParameterElements) {
      return Fail("{} has more than {} elements", entry.name, kMostParameterElements);
    } else {
      members[entry.name] = ListOfTensor(tensor->view);
    }
  }
  Result<CaseParameters> parameters =
      ParseCaseParameters(members.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  // Unless it is asked for, the saved LSE is a placeholder.
  if (parameters && !parameters->return_softmax_lse) parameters->return_softmax_lse = 0;
  return parameters;
}

Result<Tensor> SavedInputAsBnsd(const std::string& name, Tensor saved, const CaseParameters& parameters) {
  const Layout layout = name == "q" ? parameters.QueryLayout() : parameters.KeyLayout();
  if (IsPaged(layout)) {
    std::vector<int64_t> used = parameters.seqused_kv;
    if (used.empty()) used.assign(parameters.block_table.size(), parameters.key_length.value_or(0));
    return FromPaged(saved.view, layout, parameters.block_table, used);
  }
  const std::optional<int64_t> heads =
      name != "q" && parameters.key_heads ? parameters.key_heads : parameters.query_heads;
  Result<TensorView> view = ViewAsBnsd(saved.view, layout, heads);
  if (!view) return Forward(view);
  saved.view = std::move(*view);
  return saved;
}

}  // namespace dumpdiff
