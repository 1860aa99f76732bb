// The text of results.csv and mismatches.csv.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "pipeline/engine/row.h"

namespace dumpdiff {

std::string_view ResultHeaderLine();
std::string ResultLines(std::string_view run, std::span<const Row> rows);

std::string_view MismatchHeaderLine();
// The lines for a wrong row's offenders, which the row then gives up.
std::string TakeMismatchLines(std::string_view run, Row& row);

}  // namespace dumpdiff
