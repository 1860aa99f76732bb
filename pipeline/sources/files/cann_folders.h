// What a folder of CANN operator dumps says beyond each file.
#pragma once

#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

// Gives the files that a mapping.csv explains their real names, and drops that file.
void RestoreCannNames(Survey& survey);

// The dumps take each other's places so that they are in order of time.
void OrderCannDumps(std::vector<SurveyedFile>& files);

}  // namespace dumpdiff
