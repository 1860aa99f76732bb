#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <span>

#include "compare/simd/vector_kernel.h"
#include "formats/text/spelling.h"
#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/cli/manual.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {
namespace {

std::multimap<int, Command (*)()>& RegisteredCommands() {
  static std::multimap<int, Command (*)()> commands;
  return commands;
}

CLI::Option* AddOption(CLI::App& app, const Argument& argument, bool* flag) {
  return app.add_flag(argument.name, *flag, argument.help);
}

CLI::Option* AddOption(CLI::App& app, const Argument& argument, std::optional<bool>* flag) {
  return app.add_flag_callback(
      argument.name, [flag] { *flag = true; }, argument.help);
}

CLI::Option* AddOption(CLI::App& app, const Argument& argument, std::optional<double>* value) {
  return app.add_option_function<double>(
      argument.name, [value](const double& given) { *value = given; }, argument.help);
}

CLI::Option* AddOption(CLI::App& app, const Argument& argument, std::vector<std::string>* list) {
  CLI::Option* option = app.add_option(argument.name, *list, argument.help);
  if (argument.values > 0) option->expected(argument.values);
  if (argument.values >= 0 && argument.IsOption()) option->allow_extra_args(false);
  return option;
}

template <typename T>
CLI::Option* AddOption(CLI::App& app, const Argument& argument, T* value) {
  CLI::Option* option = app.add_option(argument.name, *value, argument.help);
  return *value == T{} ? option : option->capture_default_str();
}

void AddArgument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit([&](auto* target) { return AddOption(app, argument, target); }, argument.target);
  option->type_name(argument.value_name)->required(argument.required);
  if (!argument.choices.empty()) {
    option->check([choices = argument.choices](const std::string& text) {
      if (std::ranges::count(choices, text) > 0) return std::string();
      return fmt::format("there is no '{}'; {}there are {}", text, Suggestion(text, choices), fmt::join(choices, ", "));
    });
    option->check(CLI::IsMember(argument.choices));  // which --help lists
  }
  if (!argument.range) return;
  // CLI11's own range check lets NaN through.
  option->check([range = *argument.range](const std::string& text) {
    const std::optional<double> value = ParseDouble(text);
    if (value && *value >= range.first && *value <= range.second) return std::string();
    return fmt::format("'{}' is not a number from {} to {}", text, range.first, range.second);
  });
}

int Generate(const std::string& kind, const std::vector<Command>& commands) {
  const std::string text = (kind == "man" ? ManPage : kind == "bash" ? BashCompletion : ZshCompletion)(commands);
  const bool written = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  return written ? kExitPassed : Complain("cannot write to standard output");
}

// The first word that is no command or flag, with the nearest that is; empty if there is none.
std::string MistypedWord(std::span<const char* const> words, const std::vector<Command>& commands) {
  if (words.empty()) return "";
  std::vector<std::string> known = {"--help"};
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  if (command == commands.end()) {
    known.insert(known.end(), {"--version", "--generate"});
    for (const Command& each : commands) known.push_back(each.name);
    if (std::ranges::count(known, words.front()) > 0) return "";
    return fmt::format("there is no command '{}'; {}", words.front(), Suggestion(words.front(), known));
  }
  for (const Argument& argument : command->arguments) {
    if (argument.IsOption()) known.push_back(argument.name);
  }
  for (std::string_view word : words.subspan(1)) {
    if (word == "--") break;
    const std::string_view flag = TakeUntil('=', word);
    if (flag.size() > 2 && flag.starts_with('-') && !ParseDouble(flag) && std::ranges::count(known, flag) == 0)
      return fmt::format("{} has no flag '{}'; {}", command->name, flag, Suggestion(flag, known));
  }
  return "";
}

int ParseAndRun(int argc, const char* const* argv) {
  CLI::App app(std::string(kProgramSummary), "dumpdiff");
  app.set_version_flag("--version", fmt::format("dumpdiff {} ({})", Version(), SimdTargetInUse()));
  app.require_subcommand(0, 1);
  app.footer(fmt::format("Example:\n  {}\n\nExit status: 0 all passed, 1 a tensor fails, 2 trouble.", kProgramExample));
  std::string generate;
  AddArgument(
      app,
      {"--generate", &generate, "Print the man page or a shell's completion", "KIND", false, {"man", "bash", "zsh"}});
  std::vector<Command> commands;
  for (const auto& [rank, make] : RegisteredCommands()) {
    const Command& command = commands.emplace_back(make());
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    // Setting up the flags of every command takes a tenth as long as a small job.
    if (std::find(argv, argv + argc, command.name) == argv + argc) continue;
    parser->footer("Example:\n  " + command.example);
    for (const Argument& argument : command.arguments) AddArgument(*parser, argument);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const bool is_about_a_value = dynamic_cast<const CLI::ValidationError*>(&error) != nullptr;
    const std::string mistyped = is_about_a_value ? "" : MistypedWord({argv + 1, argv + argc}, commands);
    return Complain(mistyped.empty() ? fmt::format("{} (see --help)", error.what()) : mistyped + "see --help");
  }
  if (!generate.empty()) return Generate(generate, commands);
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return kExitTrouble;
}

}  // namespace

CommandRegistration::CommandRegistration(int rank, Command (*make)()) { RegisteredCommands().emplace(rank, make); }

int Complain(std::string_view message) {
  std::fputs(fmt::format("dumpdiff: {}\n", Printable(message)).c_str(), stderr);
  return kExitTrouble;
}

int RunCommandLine(int argc, const char* const* argv) {
  try {
    return ParseAndRun(argc, argv);
  } catch (const std::bad_alloc&) {
    return Complain("out of memory");
  } catch (const Refusal& refusal) {
    return Complain(refusal.what());
  } catch (const std::system_error& error) {
    return Complain(error.what());
  }
}

}  // namespace dumpdiff
