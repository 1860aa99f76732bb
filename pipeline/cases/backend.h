// A program that computes one side of a case. It is run as `COMMAND FOLDER NAME`, without a shell, and must write
// NAME_out into the folder.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

class Backend {
 public:
  // Throws std::runtime_error unless `definition` is NAME=COMMAND. Quotes and backslashes group the command's words as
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

}  // namespace dumpdiff
