#include "formats/pypto/dump_name.h"

#include <array>
#include <charconv>

#include "formats/text/strings.h"

namespace dumpdiff {

std::string OperandText(Operand operand) {
  std::array<char, 16> text;
  char* digits = std::ranges::copy(std::string_view(operand.is_output ? "output" : "input"), text.data()).out;
  return {text.data(), std::to_chars(digits, text.data() + text.size(), operand.index).ptr};
}

std::optional<DumpName> ParseDumpName(std::string_view name) {
  if (!name.ends_with(kDumpExtension)) return std::nullopt;
  name.remove_suffix(kDumpExtension.size());
  std::array<uint64_t, 7> fields{};
  for (uint64_t& field : fields) {
    const std::string_view text = TakeUntil('_', name);
    const std::optional<uint64_t> value =
        text.starts_with('-') ? std::optional<uint64_t>(ParseInteger(text)) : ParseUnsigned(text);
    if (!value) return std::nullopt;
    field = *value;
  }
  // The type token has underscores of its own, so the operand is taken from the right.
  const size_t last = name.rfind('_');
  if (last == std::string_view::npos) return std::nullopt;
  name.remove_prefix(last + 1);
  const bool is_output = name.starts_with("output");
  if (!is_output && !name.starts_with("input")) return std::nullopt;
  const std::optional<uint64_t> index = ParseUnsigned(name.substr(is_output ? 6 : 5));
  if (!index || *index > UINT32_MAX) return std::nullopt;
  return DumpName{.time_stamp = fields[6],
                  .seq = static_cast<int64_t>(fields[1]),
                  .callop = static_cast<uint32_t>(fields[2]),
                  .raw_magic = static_cast<int32_t>(fields[5]),
                  .operand = {is_output, static_cast<uint32_t>(*index)}};
}

}  // namespace dumpdiff
