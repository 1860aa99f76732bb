// A program that computes one side of a case. It is run as `COMMAND FOLDER NAME`, without a shell, and must write
// NAME_out into the folder.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/model/obstacle.h"

namespace dumpdiff {

class Backend {
 public:
  // Refuses a `definition` that is not NAME=COMMAND. Quotes and backslashes group the command's words as
  // in a shell, but nothing is expanded.
  Backend(std::string_view definition, double time_limit);

  const std::string& Name() const { return name_; }

  // Returns why the case fails, or nothing. What the program prints goes to NAME.log in the folder.
  // Cases take turns, because they share one device.
  std::string Run(const std::string& folder);

 private:
  std::string name_;
  std::vector<std::string> words_;
  double time_limit_;  // in seconds
  std::mutex turn_;
};

using Backends = std::deque<Backend>;

// Writes the inputs of a case from its `parameters`, and runs every backend on it. Returns what went wrong.
std::optional<Obstacle> ProduceCase(const std::string& folder, const std::string& parameters, Backends& backends);

}  // namespace dumpdiff
