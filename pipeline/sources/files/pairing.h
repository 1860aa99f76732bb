#pragma once

#include <vector>

#include "pipeline/model/keys.h"
#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

// By name, and two files of one tensor each by their place alone. What a file that cannot be read might have answered
// is left out, so that such a file costs one row.
std::vector<Pairing> PairSurveys(const Survey& golden, const Survey& tested);

}  // namespace dumpdiff
