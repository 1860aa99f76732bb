#include "formats/tensor_files/msprobe_calls.h"

#include "formats/tensor_files/msprobe_dump.h"
#include "formats/text/python_json.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

std::string_view TakeLastWord(std::string_view& key) {
  const size_t dot = key.rfind('.');
  const std::string_view word = key.substr(dot + 1);
  key = key.substr(0, dot == std::string_view::npos ? 0 : dot);
  return word;
}

// A frame is "File <path>, line <n>, in <function>, \n <text>".
std::string UsersLineAmong(simdjson::dom::array frames) {
  constexpr std::string_view kBeforePath = "File ";
  constexpr std::string_view kBeforeLine = ", line ";
  for (const simdjson::dom::element frame : frames) {
    std::string_view text = JsonString(frame);
    const size_t end = text.find(kBeforeLine);
    if (!text.starts_with(kBeforePath) || end == std::string_view::npos) continue;
    const std::string_view path = text.substr(0, end).substr(std::min(kBeforePath.size(), end));
    if (path.find("site-packages") != std::string_view::npos || path.find("dist-packages") != std::string_view::npos)
      continue;
    text.remove_prefix(end + kBeforeLine.size());
    return fmt::format("{:.1000}:{:.20}", path, TakeUntil(',', text));
  }
  return "";
}

template <typename Add>
Result<TextByCall> ParseMembers(Bytes content, const Add& add) {
  if (content.size() > kMaxMsprobeIndexBytes) return Fail("it is past the limit of {} bytes", kMaxMsprobeIndexBytes);
  PythonJson json;
  const Result<simdjson::dom::element> root = json.Parse(AsText(content), kMaxNesting);
  if (!root) return Forward(root);
  simdjson::dom::object members;
  if (root->get(members) != simdjson::SUCCESS) return Fail("it is no JSON object");
  TextByCall texts;
  for (const auto [key, value] : members) add(key, value, texts);
  return texts;
}

}  // namespace

std::string MsprobeCallName::Text() const {
  return is_module ? fmt::format("{}.{}.{}", stem, direction, number)
                   : fmt::format("{}.{}.{}", stem, number, direction);
}

std::optional<MsprobeCallName> ParseMsprobeCallName(std::string_view key) {
  std::string_view direction = TakeLastWord(key);
  std::string_view digits = TakeLastWord(key);
  const auto is_direction = [](std::string_view word) {
    return word == "forward" || word == "backward" || word == "parameters_grad";
  };
  const bool is_module = is_direction(digits);
  if (is_module) std::swap(direction, digits);
  const std::optional<uint64_t> number = ParseUnsigned(digits);
  if (!number || key.empty() || !is_direction(direction)) return std::nullopt;
  return MsprobeCallName{key, *number, is_module, direction};
}

Result<TextByCall> ParseMsprobeParents(Bytes construct_json) {
  return ParseMembers(construct_json, [](std::string_view key, simdjson::dom::element value, TextByCall& parents) {
    // With Megatron, the micro step follows the parent.
    const std::string_view parent = value.is_array() ? JsonString(value.at(0)) : JsonString(value);
    if (!parent.empty()) parents.emplace(key, parent);
  });
}

Result<TextByCall> ParseMsprobeSourceLines(Bytes stack_json) {
  return ParseMembers(stack_json, [](std::string_view key, simdjson::dom::element value, TextByCall& lines) {
    simdjson::dom::array calls;
    simdjson::dom::array frames;
    // Older files have the frames of each call under its own name.
    const bool is_shared = value.at(0).get(calls) == simdjson::SUCCESS;
    if ((is_shared ? value.at(1).get(frames) : value.get(frames)) != simdjson::SUCCESS) return;
    const std::string line = UsersLineAmong(frames);
    if (line.empty()) return;
    if (!is_shared) return void(lines.emplace(key, line));
    for (const simdjson::dom::element call : calls) lines.emplace(JsonString(call), line);
  });
}

}  // namespace dumpdiff
