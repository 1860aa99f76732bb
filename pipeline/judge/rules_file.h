#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "pipeline/judge/rulebook.h"

namespace dumpdiff {

inline constexpr size_t kMaxRulesFileBytes = size_t{4} << 20;
inline constexpr size_t kMaxRulesLineBytes = 8192;

// `base` is what the command line chose, which the entries must not contradict. An error begins with "<path>: line
// <number>".
Result<std::shared_ptr<const Rulebook>> ParseRules(std::string_view saved, const std::string& path,
                                                   const RuleChoice& base, std::chrono::sys_days today);

// Today is the date in UTC.
Result<std::shared_ptr<const Rulebook>> ReadRulesFile(const std::string& path, const RuleChoice& base);

}  // namespace dumpdiff
