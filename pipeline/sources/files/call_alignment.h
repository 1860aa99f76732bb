// msprobe numbers the calls of each function, so one more call on one side shifts the names of all later ones.
#pragma once

#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

// The module around each call, from the construct.json beside an msprobe file; nothing if that is absent or damaged.
TextByCall ParentsOfCalls(const Survey& survey, const SurveyedFile& file, std::vector<std::string>* warnings = nullptr);

// Gives the tested tensors the numbers of the golden's calls that they belong to. Returns a line for each function that
// needed it.
std::vector<std::string> AlignCalls(const Survey& golden, Survey& tested);

}  // namespace dumpdiff
