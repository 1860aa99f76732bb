// Tells whether the goldens are of another compilation than the dumps.
//
// Compiling a kernel twice often permutes the raw magics of its inputs and changes no hash. A dump of x is then paired
// with the golden of y, and fails, although it holds exactly what the index has for another operand of the call.
// A device that read the wrong operand would look the same, so there must also be a sign that it did not: the task's
// outputs are right, or the index has nothing under the dump's own number, or program.json names the other operand.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

// The evidence in words, if there is any. It looks at a few wrong or unmatched dumps of each raw tensor.
std::optional<std::string> SignOfOtherCompilation(const RunInputs& inputs, std::span<const TileRecord> records,
                                                  const IoPolicy& io);

}  // namespace dumpdiff
