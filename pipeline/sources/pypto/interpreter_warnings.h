// What PyPTO's interpreter noted about its own run, in words.
#pragma once

#include <string>
#include <vector>

#include "formats/pypto/interpreter_checks.h"

namespace dumpdiff {

// Warns of exceptions, and of a broken file. Without the file there are no checks.
InterpreterChecks ReadInterpreterChecks(const std::string& verify_folder, std::vector<std::string>& warnings);

// "Pass_29_InferParamIndex, path kernel_PATH1_27, loop_idx_b=0"
std::string PartText(const InterpretedPart& part);

}  // namespace dumpdiff
