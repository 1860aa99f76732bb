#include "pipeline/sources/attention/case_parameters.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <variant>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using Parameters = CaseParameters;
using ParameterField = std::variant<std::optional<int64_t> Parameters::*, std::optional<double> Parameters::*,
                                    std::optional<ElementType> Parameters::*, std::optional<Layout> Parameters::*,
                                    std::vector<int64_t> Parameters::*, std::vector<double> Parameters::*,
                                    std::vector<std::vector<int64_t>> Parameters::*>;

const ParameterField* FieldNamed(std::string_view name) {
  static const std::map<std::string_view, ParameterField> kFields = {
      {"B", &Parameters::batches},
      {"N1", &Parameters::query_heads},
      {"N2", &Parameters::key_heads},
      {"S1", &Parameters::query_length},
      {"S2", &Parameters::key_length},
      {"D", &Parameters::key_size},
      {"DV", &Parameters::value_size},
      {"DRope", &Parameters::rope_size},
      {"Dtype", &Parameters::dtype},
      {"layout_q", &Parameters::layout_q},
      {"layout_kv", &Parameters::layout_kv},
      {"layout_out", &Parameters::layout_out},
      {"mask_mode", &Parameters::mask_mode},
      {"win_left", &Parameters::win_left},
      {"win_right", &Parameters::win_right},
      {"scale", &Parameters::scale},
      {"cu_seqlens_q", &Parameters::cu_seqlens_q},
      {"cu_seqlens_kv", &Parameters::cu_seqlens_kv},
      {"seqused_q", &Parameters::seqused_q},
      {"seqused_kv", &Parameters::seqused_kv},
      {"return_softmax_lse", &Parameters::return_softmax_lse},
      {"seed", &Parameters::seed},
      {"block_size", &Parameters::block_size},
      {"block_table", &Parameters::block_table},
      {"block_table_shape", &Parameters::block_table_shape},
      {"q_range", &Parameters::q_range},
      {"k_range", &Parameters::k_range},
      {"v_range", &Parameters::v_range}};
  const auto found = kFields.find(name);
  return found == kFields.end() ? nullptr : &found->second;
}

template <typename T>
constexpr int kListDepth = 0;
template <typename T>
constexpr int kListDepth<std::vector<T>> = kListDepth<T> + 1;

template <typename T>
int DepthOfField(T Parameters::* /*field*/) {
  return kListDepth<T>;
}

Status ReadValue(const nlohmann::json& json, double& value) {
  if (!json.is_number()) return Fail("a number");
  value = json.get<double>();
  return {};
}

// Anything beyond the unlimited window counts as that, so sums of these cannot overflow.
Status ReadValue(const nlohmann::json& json, int64_t& value) {
  double number = json.is_boolean() && json.get<bool>() ? 1 : 0;
  if ((!json.is_boolean() && !ReadValue(json, number)) || number != std::floor(number)) return Fail("a whole number");
  value = static_cast<int64_t>(std::clamp<double>(number, -kUnlimitedWindow, kUnlimitedWindow));
  return {};
}

Status ReadValue(const nlohmann::json& json, ElementType& value) {
  const std::optional<ElementType> type = json.is_string() ? ParseElementType(json.get<std::string>()) : std::nullopt;
  if (!type || !IsFloat(*type)) return Fail("a float type such as fp16, bf16 or fp32");
  value = *type;
  return {};
}

Status ReadValue(const nlohmann::json& json, Layout& value) {
  const std::optional<Layout> layout = json.is_string() ? ParseLayout(json.get<std::string>()) : std::nullopt;
  if (!layout) return Fail("BNSD, BSND, BSH, SBH, TND, PA_BNBD, PA_BBND or PA_NZ");
  value = *layout;
  return {};
}

template <typename T>
Status ReadValue(const nlohmann::json& json, std::optional<T>& value) {
  return ReadValue(json, value.emplace());
}

template <typename T>
Status ReadValue(const nlohmann::json& json, std::vector<T>& values) {
  if (!json.is_array()) return Fail("a list");
  for (const nlohmann::json& item : json) {
    if (Status read = ReadValue(item, values.emplace_back()); !read)
      return Fail("a list, each item {}", read.error().message);
  }
  return {};
}

// The harness's case modules wrap every value in a list, and files copied from them may still do so.
const nlohmann::json& Unwrapped(const nlohmann::json& json, int depth) {
  const nlohmann::json* inner = &json;
  for (int level = 0; level <= depth; ++level) {
    if (!inner->is_array() || inner->empty()) return json;
    inner = &inner->front();
  }
  return json.size() == 1 ? json.front() : json;
}

}  // namespace

int ParameterDepth(std::string_view name) {
  const ParameterField* field = FieldNamed(name);
  return field == nullptr ? 0 : std::visit([](auto member) { return DepthOfField(member); }, *field);
}

Result<CaseParameters> ParseCaseParameters(std::string_view json) {
  nlohmann::json members;
  try {
    members = nlohmann::json::parse(json, nullptr, true, true);
  } catch (const nlohmann::json::exception& error) {
    std::string_view message = error.what();
    TakeUntil(' ', message);  // the library's code for it
    return Fail("{}", message.substr(0, 300));
  }
  if (!members.is_object()) return Fail("it is not a JSON object of parameters");
  CaseParameters parameters;
  for (const auto& member : members.items()) {
    const ParameterField* field = FieldNamed(member.key());
    const nlohmann::json& value = Unwrapped(member.value(), ParameterDepth(member.key()));
    if (value.is_null() || member.key() == kWrittenBy) continue;
    if (field == nullptr) {
      parameters.unknown_names.push_back(member.key());
      continue;
    }
    const Status read = std::visit([&](auto target) { return ReadValue(value, parameters.*target); }, *field);
    if (!read) return Fail("{} must be {}", member.key(), read.error().message);
  }
  if (IsPaged(parameters.QueryLayout()) || IsPaged(parameters.OutLayout())) return Fail("only layout_kv can be paged");
  return parameters;
}

}  // namespace dumpdiff
