// The man page and shell completion, made from the same data as --help.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pipeline/cli/command.h"

namespace dumpdiff {

inline constexpr std::string_view kProgramSummary =
    "Checks an accelerator's tensor dumps against golden data, and says why they fail.";
inline constexpr std::string_view kProgramExample = "dumpdiff demo demo-run && dumpdiff verify demo-run";

// "-o,--out" has two.
std::vector<std::string> SpellingsOf(const Argument& argument);

std::string ManPage(const std::vector<Command>& commands);
std::string BashCompletion(const std::vector<Command>& commands);
std::string ZshCompletion(const std::vector<Command>& commands);

}  // namespace dumpdiff
