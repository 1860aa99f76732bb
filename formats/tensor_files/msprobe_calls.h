// What msprobe knows of its calls: from their names, from construct.json and from stack.json.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

// "Functional.relu.3.forward" or "Module.block.act.ReLU.backward.0"
struct MsprobeCallName {
  std::string_view stem;  // "Functional.relu", "Module.block.act.ReLU"
  uint64_t number = 0;
  bool is_module = false;
  std::string_view direction;  // "forward", "backward" or "parameters_grad"

  std::string Text() const;
};

std::optional<MsprobeCallName> ParseMsprobeCallName(std::string_view key);

using TextByCall = std::unordered_map<std::string, std::string>;

// The module around each call that has one.
Result<TextByCall> ParseMsprobeParents(Bytes construct_json);
// The innermost frame outside installed packages, as "net.py:42", of each call that has one.
Result<TextByCall> ParseMsprobeSourceLines(Bytes stack_json);

}  // namespace dumpdiff
