// A command describes its arguments as plain data, so that only one file has to compile the parser.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "pipeline/job/options.h"

namespace dumpdiff {

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  Arguments arguments;
  // Owns what the arguments point to. Returns the exit status, or throws for status 2.
  std::function<int()> run;
};

// Each command is registered by a constant of this type. --help lists the commands by `rank`.
struct CommandRegistration {
  CommandRegistration(int rank, Command (*make)());
};

// Prints why, and returns the exit status for trouble.
int Complain(std::string_view message);

// Returns the exit status. What it throws is a fault of ours, not of the user or the inputs.
int RunCommandLine(int argc, const char* const* argv);

}  // namespace dumpdiff
