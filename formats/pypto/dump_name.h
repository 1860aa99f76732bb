// <task>_<seq>_<call-op>_<root hash>_<func hash>_<raw magic>_<time>_<type token>_<input|output><index>.tdump
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dumpdiff {

inline constexpr std::string_view kDumpExtension = ".tdump";

struct Operand {
  bool is_output = false;
  uint32_t index = 0;

  auto operator<=>(const Operand&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

// "input0"
std::string OperandText(Operand operand);

// The fields that order dumps or that the header lacks.
struct DumpName {
  uint64_t time_stamp = 0;
  int64_t seq = 0;
  uint32_t callop = 0;
  int32_t raw_magic = 0;
  Operand operand;
};

// Nothing for a name off the pattern.
std::optional<DumpName> ParseDumpName(std::string_view name);

}  // namespace dumpdiff
