// Runs programs from PATH, without a shell and with nothing to read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

struct ProcessEnd {
  int start_error = 0;  // the errno, if the program could not be run
  bool timed_out = false;
  int signal = 0;
  int status = 0;

  bool Succeeded() const { return start_error == 0 && !timed_out && signal == 0 && status == 0; }
};

// Both streams go to the descriptor `output`. With a time limit, in seconds, the processes that it starts end with it.
ProcessEnd RunProcess(std::vector<std::string> words, int output, std::optional<double> time_limit = std::nullopt);

// What a program printed. If it fails, the error has that text.
Result<std::string> OutputOf(const std::vector<std::string>& words);

}  // namespace dumpdiff
