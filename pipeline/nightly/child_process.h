#pragma once

#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

// Runs a program from PATH, without a shell, and returns what it printed on both streams. If it fails, the error has
// that text.
Result<std::string> OutputOf(std::vector<std::string> words);

}  // namespace dumpdiff
