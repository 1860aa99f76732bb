// A command describes its arguments as plain data, so that only one file has to compile the parser.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace dumpdiff {

struct Argument {
  // A bool is a flag. A list is an option that may be repeated, or the remaining positional arguments.
  using Target = std::variant<bool*, int*, double*, std::string*, std::optional<double>*, std::vector<std::string>*>;

  std::string name;  // "--out", or "RUN" for a positional one
  Target target;     // its value is the default
  std::string help;
  std::string value_name;  // "DIR"
  bool required = false;
  std::vector<std::string> choices;
  std::optional<std::pair<double, double>> range;
  int values = 0;  // of a list option: exactly so many after the name, or -1 for one or more
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments;
  // Owns what the arguments point to. Returns the exit status, or throws for status 2.
  std::function<int()> run;
};

// Each file in pipeline/commands defines one of these as a constant. --help lists the commands by `rank`.
struct CommandRegistration {
  CommandRegistration(int rank, Command (*make)());
};

// Returns the exit status.
int RunCommandLine(int argc, const char* const* argv);

}  // namespace dumpdiff
