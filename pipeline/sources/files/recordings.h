// Finds the recordings of a model among paired tensors, from their names and their order.
//
// "block.fc.input.0" and "block.fc.output.0" belong to the call "block.fc". A call that begins and ends between
// another's inputs and outputs is nested in it. msprobe says all that itself.
#pragma once

#include "pipeline/model/recording.h"
#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

struct CallPart {
  std::string_view call;
  bool is_output;
};

// Of a name without its file's part.
std::optional<CallPart> CallPartOf(std::string_view name);

// Each file or folder is one. The items are the positions in `pairs`. With `takes_any`, tensors count as outputs of
// calls of their own names, whatever those are, and it fails if their order is lost. What does not line up gets a
// warning.
Result<std::vector<Recording>> FindRecordings(const Survey& golden, const Survey& tested,
                                              std::span<const Pairing> pairs, bool takes_any,
                                              std::vector<std::string>& warnings);

}  // namespace dumpdiff
