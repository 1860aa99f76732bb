#pragma once

#include <string>
#include <vector>

#include "pipeline/cli/command.h"

namespace dumpdiff {

// Turns parsed arguments back into a command line.
class ArgumentWords {
 public:
  ArgumentWords() = default;
  // Before parsing, while the arguments have their defaults.
  explicit ArgumentWords(const std::vector<Argument>& arguments);

  // The words for those whose value is no longer the default.
  std::vector<std::string> Given(const std::vector<std::string_view>& except = {}) const;

 private:
  std::vector<std::pair<Argument, std::vector<std::string>>> defaults_;
};

}  // namespace dumpdiff
