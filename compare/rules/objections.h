// The parts that the rules' objections are made of.
#pragma once

#include <string>

#include "compare/rules/rule.h"

namespace dumpdiff {

// Objects to more than `allowed` elements over the tolerance, and to any wrong non-finite one.
std::string ObjectionBeyond(int64_t allowed, const Rule& rule, const Totals& totals);

// The same with none allowed.
std::string ObjectionToAny(const Rule& rule, const Totals& totals);

// Either may be empty.
std::string JoinObjections(std::string first, std::string_view second);

}  // namespace dumpdiff
