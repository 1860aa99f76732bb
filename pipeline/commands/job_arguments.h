// The flags that the comparing commands share.
#pragma once

#include <string>
#include <vector>

#include "pipeline/cli/command.h"
#include "pipeline/commands/argument_words.h"
#include "pipeline/report/comparison_job.h"

namespace dumpdiff {

Argument ThreadsArgument(int& threads);
Argument FailOnArgument(std::string& choice);
Argument MinCoverageArgument(JobOptions& options);

class JobArguments {
 public:
  JobArguments(std::string command, std::string default_rule);

  // `own`, followed by the shared arguments, which point into this object.
  std::vector<Argument> After(std::vector<Argument> own);
  // For defaults and flags of a command's own.
  JobOptions& Options() { return options_; }
  // Once the command line is parsed. Throws if the flags contradict each other.
  JobOptions Resolve(const std::string& run_flag = "") const;
  // The arguments that were given, as words for another invocation.
  std::vector<std::string> Words(const std::vector<std::string_view>& except) const;

 private:
  JobOptions options_;
  std::string rule_;  // empty unless given
  std::string rules_;
  bool equal_nan_ = false;
  std::string io_ = "auto";
  std::string fail_on_ = "any";
  ArgumentWords own_words_;
  ArgumentWords shared_words_;
};

}  // namespace dumpdiff
