#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/text/strings.h"
#include "pipeline/cli/manual.h"

namespace dumpdiff {
namespace {

bool TakesNumber(const Argument& argument) {
  return !argument.IsFlag() && !argument.IsList() && !std::holds_alternative<std::string*>(argument.target);
}

// Sets `options`, and `words` if the previous word is an option whose values are known.
std::string BashCase(const Command& command) {
  std::string options = "--help";
  std::string values;
  for (const Argument& argument : command.arguments) {
    if (!argument.IsOption()) continue;
    options += fmt::format(" {}", fmt::join(SpellingsOf(argument), " "));
    if (argument.choices.empty() && !TakesNumber(argument)) continue;
    values += fmt::format("        {}) words='{} ' ;;\n", fmt::join(SpellingsOf(argument), "|"),
                          fmt::join(argument.choices, " "));
  }
  if (!values.empty()) values = fmt::format("      case $previous in\n{}      esac\n", values);
  return fmt::format("    {})\n      options={}\n{}      ;;\n", command.name, ShellQuoted(options), values);
}

std::string ZshEscaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("[]:\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string ZshValue(const Argument& argument) {
  const std::string label = ZshEscaped(argument.value_name.empty() ? argument.name : argument.value_name);
  if (!argument.choices.empty()) return fmt::format(":{}:({})", label, fmt::join(argument.choices, " "));
  return fmt::format(":{}:{}", label,
                     TakesNumber(argument)          ? " "
                     : argument.value_name == "DIR" ? "_files -/"
                                                    : "_files");
}

std::string ZshCase(const Command& command) {
  std::string text = fmt::format("  {}) _arguments '--help[Print the help]'", command.name);
  for (const Argument& argument : command.arguments) {
    for (const std::string& spelling : SpellingsOf(argument)) {
      std::string specification = argument.IsList() ? "*" : "";
      if (argument.IsOption()) specification += fmt::format("{}[{}]", spelling, ZshEscaped(argument.help));
      const int values = argument.IsFlag() ? 0 : std::max(argument.values, 1);
      for (int i = 0; i < values; ++i) specification += ZshValue(argument);
      text += " \\\n    " + ShellQuoted(specification);
    }
  }
  return text + " ;;\n";
}

}  // namespace

std::string BashCompletion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + " ";
    cases += BashCase(command);
  }
  return fmt::format(R"(# shellcheck shell=bash
_dumpdiff() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} options='' words=''
  case ${{COMP_WORDS[1]}} in
{}    --generate) words='man bash zsh' ;;
  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version --generate'
  elif [[ $current == -* ]]; then
    words=$options
  fi
  # Without words, bash falls back to file names.
  [[ -z $words ]] || compopt +o default 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _dumpdiff dumpdiff
)",
                     cases, names);
}

std::string ZshCompletion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += fmt::format("    {}\n", ShellQuoted(command.name + ":" + command.summary));
    cases += ZshCase(command);
  }
  return fmt::format(R"(#compdef dumpdiff
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  [[ $PREFIX == -* ]] && compadd -- --help --version --generate
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}  --generate) compadd man bash zsh ;;
esac
)",
                     names, cases);
}

}  // namespace dumpdiff
