#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "formats/io/input_file.h"
#include "pipeline/sources/attention/case_list.h"
#include "pipeline/sources/attention/case_parameters.h"

namespace dumpdiff {
namespace {

using OrderedJson = nlohmann::ordered_json;
using TomlMember = std::pair<std::string, const toml::node*>;

constexpr size_t kMostCases = 100'000;

struct ParameterChoices {
  std::string name;
  std::vector<OrderedJson> values;
};

// toml++ sorts a table by key.
std::vector<TomlMember> InFileOrder(const toml::table& table) {
  std::vector<TomlMember> members;
  for (const auto& [key, node] : table) members.emplace_back(key.str(), &node);
  std::sort(members.begin(), members.end(),
            [](const auto& a, const auto& b) { return a.second->source().begin < b.second->source().begin; });
  return members;
}

Result<OrderedJson> JsonOfToml(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return OrderedJson(integer->get());
  if (const auto* flag = node.as_boolean()) return OrderedJson(flag->get());
  if (const auto* text = node.as_string()) return OrderedJson(text->get());
  if (const auto* real = node.as_floating_point(); real != nullptr && std::isfinite(real->get())) {
    return OrderedJson(real->get());
  }
  const toml::array* list = node.as_array();
  if (list == nullptr)
    return Fail("line {}: a value must be a finite number, a string or a list", node.source().begin.line);
  OrderedJson items = OrderedJson::array();
  for (const toml::node& item : *list) {
    Result<OrderedJson> json = JsonOfToml(item);
    if (!json) return json;
    items.push_back(std::move(*json));
  }
  return Result<OrderedJson>(tl::in_place, std::move(items));
}

int DepthOfLists(const OrderedJson& json) {
  if (!json.is_array()) return 0;
  return json.empty() ? 1 : 1 + DepthOfLists(json.front());
}

Result<std::vector<ParameterChoices>> ReadChoices(const toml::table& table) {
  std::vector<ParameterChoices> all;
  for (const auto& [name, node] : InFileOrder(table)) {
    const Result<OrderedJson> json = JsonOfToml(*node);
    if (!json) return Forward(json);
    ParameterChoices& choices = all.emplace_back(ParameterChoices{name});
    if (DepthOfLists(*json) > ParameterDepth(name)) {
      choices.values.assign(json->begin(), json->end());
    } else {
      choices.values.push_back(*json);
    }
    if (choices.values.empty()) return Fail("line {}: the list of {} is empty", node->source().begin.line, name);
  }
  return all;
}

Status ExpandTable(const std::string& name, const toml::table& table, std::vector<ListedCase>& cases) {
  const Result<std::vector<ParameterChoices>> all = ReadChoices(table);
  if (!all) return Forward(all);
  const auto line = table.source().begin.line;
  size_t count = 1;
  for (const ParameterChoices& choices : *all) {
    count *= choices.values.size();
    if (cases.size() + count > kMostCases) return Fail("line {}: there would be more than {} cases", line, kMostCases);
  }
  for (size_t number = 0; number < count; ++number) {
    OrderedJson parameters = OrderedJson::object();
    size_t period = count;
    for (const ParameterChoices& choices : *all) {
      period /= choices.values.size();
      parameters[choices.name] = choices.values[number / period % choices.values.size()];
    }
    parameters.emplace("Dtype", "fp16");
    parameters[std::string(kWrittenBy)] = "dumpdiff";
    cases.push_back({count == 1 ? name : fmt::format("{}_{}", name, number), parameters.dump() + '\n'});
    if (const auto parsed = ParseCaseParameters(cases.back().parameters); !parsed) {
      return Fail("the case at line {}: {}", line, parsed.error().message);
    }
  }
  return {};
}

Status ExpandText(std::string_view text, const std::string& module, std::vector<ListedCase>& cases) {
  toml::table tables;
  try {
    tables = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Fail("line {}: {}", error.source().begin.line, error.description());
  }
  if (tables.empty()) return Fail("it has no case; start one with a line such as [plain]");
  for (const auto& [name, node] : InFileOrder(tables)) {
    const auto line = node->source().begin.line;
    if (!node->is_table())
      return Fail("line {}: {} is not inside a case; start one with a line such as [plain]", line, name);
    if (!IsPlainFileName(name) || name.starts_with('.'))
      return Fail("line {}: '{}' cannot be a folder's name", line, name);
    Status expanded = ExpandTable(fmt::format("test_cases.{}/{}", module, name), *node->as_table(), cases);
    if (!expanded) return expanded;
  }
  return {};
}

}  // namespace

Result<std::vector<ListedCase>> ExpandCaseFiles(const std::vector<std::string>& paths) {
  std::vector<ListedCase> cases;
  for (const std::string& path : paths) {
    const Result<std::string> text = ReadFileStart(Directory(), path, kLargestCaseFile + 1);
    if (!text) return Forward(text);
    if (text->size() > kLargestCaseFile) return Fail("{}: it is larger than 16 MiB", path);
    const std::string file = BaseName(path);
    if (Status expanded = ExpandText(*text, file.substr(0, file.rfind('.')), cases); !expanded) {
      return Forward(path, expanded);
    }
  }
  std::set<std::string_view> names;
  for (const ListedCase& one : cases) {
    if (!names.insert(one.name).second) return Fail("two cases are named {}; rename one, or its file", one.name);
  }
  return cases;
}

}  // namespace dumpdiff
