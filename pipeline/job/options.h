// The one table of the comparing commands' options. The command line, Python's keywords, the command that looks at a
// cause, Slurm's words and the fingerprint for --resume are all made from it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/tensor_files/tensor_file.h"
#include "pipeline/job/job_spec.h"

namespace dumpdiff {

struct Argument {
  // A bool is a flag. A list is an option that may be repeated, or the remaining positional arguments.
  using Target = std::variant<bool*, std::optional<bool>*, int*, double*, std::string*, std::optional<double>*,
                              std::vector<std::string>*>;

  std::string name;  // "--out", or "RUN" for a positional one
  Target target;     // its value is the default
  std::string help;
  std::string value_name;  // "DIR"
  bool required = false;
  std::vector<std::string> choices;
  std::optional<std::pair<double, double>> range;
  int values = 0;  // of a list option: exactly so many after the name, or -1 for one or more

  bool IsOption() const { return name.starts_with('-'); }
  bool IsFlag() const {
    return std::holds_alternative<bool*>(target) || std::holds_alternative<std::optional<bool>*>(target);
  }
  bool IsList() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

using Arguments = std::vector<Argument>;

std::string_view NameOf(JobKind kind);
std::string_view UsualRuleOf(JobKind kind);

// These point into `spec`. All is the command's own arguments, and then those that the commands share.
Arguments AllArguments(JobSpec& spec);
Arguments OwnArguments(JobSpec& spec);
// The shared ones that decide how a tensor is judged.
Arguments JudgingArguments(JobSpec& spec);

// A command line for those of the `arguments` that differ from their defaults.
std::vector<std::string> WordsOf(JobSpec spec, Arguments (*arguments)(JobSpec&),
                                 const std::vector<std::string_view>& except = {});

// `keyword` is an argument's name as Python spells it: "run", "min_coverage". Refuses what the command line would.
using OptionValue = std::variant<double, std::string, std::vector<std::string>>;
void SetOption(JobSpec& spec, const std::string& keyword, const OptionValue& value);

// Other commands have these too.
Argument ThreadsArgument(int& threads);
Arguments ReadArguments(std::string& dtype, std::string& shape);
ReadOptions ReadOptionsOf(const std::string& dtype, const std::string& shape);

}  // namespace dumpdiff
