#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>

#include "formats/text/strings.h"
#include "pipeline/cli/manual.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kManPageClosing = R"(.SH EXIT STATUS
.TP
.B 0
At least one tensor was compared, and none fails; or a command that compares nothing did its work.
.TP
.B 1
A tensor fails. With \fB\-\-strict\fR, also when anything is skipped, suspect, missing or uncovered.
.TP
.B 2
Trouble: damaged input, too little compared in a run or device, a lost run, bad usage, or results not written.
.PP
The stand-ins for PyPTO's scripts exit 0 once their report is written.
.SH SEE ALSO
The manual in share/doc/dumpdiff describes the rules, the formats and the result files.
)";

// Text that roff prints as it is, on lines of its own or within one.
std::string Roff(std::string_view text) {
  std::string roff;
  for (const char c : text) {
    if (c == '.' && (roff.empty() || roff.back() == '\n')) roff += "\\&";
    roff += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '~' ? "\\(ti" : std::string(1, c);
  }
  return roff;
}

std::string DefaultOf(const Argument& argument) {
  return std::visit(
      []<typename T>(const T* value) -> std::string {
        if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          if (*value != T{}) return fmt::format("{}", *value);
        }
        return "";
      },
      argument.target);
}

std::string ManEntry(const Argument& argument) {
  std::string term = fmt::format("\\f{}{}\\fR", argument.IsOption() ? 'B' : 'I',
                                 Roff(fmt::format("{}", fmt::join(SpellingsOf(argument), ", "))));
  if (argument.IsOption() && !argument.value_name.empty())
    term += fmt::format(" \\fI{}\\fR", Roff(argument.value_name));
  std::string help = argument.help + ".";
  if (!argument.choices.empty()) help += fmt::format(" One of: {}.", fmt::join(argument.choices, ", "));
  if (const std::string value = DefaultOf(argument); !value.empty()) help += fmt::format(" Default: {}.", value);
  if (argument.required && argument.IsOption()) help += " Required.";
  return fmt::format(".TP\n{}\n{}\n", term, Roff(help));
}

std::string ManExample(std::string_view example) {
  return fmt::format(".PP\nExample:\n.RS\n.na\n{}\n.ad l\n.RE\n", Roff(example));
}

std::string ManSection(const Command& command) {
  std::string usage = command.name;
  std::string entries;
  for (const Argument& argument : command.arguments) {
    entries += ManEntry(argument);
    if (argument.IsOption()) continue;
    const std::string name = argument.name + (argument.IsList() ? "..." : "");
    usage += argument.required ? " " + name : " [" + name + "]";
  }
  return fmt::format(".SS dumpdiff {}\n{}.\n{}{}", Roff(usage), Roff(command.summary), entries,
                     ManExample(command.example));
}

}  // namespace

std::vector<std::string> SpellingsOf(const Argument& argument) {
  std::vector<std::string> spellings;
  for (std::string_view rest = argument.name; !rest.empty();) spellings.emplace_back(Trim(TakeUntil(',', rest)));
  return spellings;
}

std::string ManPage(const std::vector<Command>& commands) {
  std::string page = fmt::format(R"(.TH DUMPDIFF 1 "" "dumpdiff {}" "User Commands"
.nh
.ad l
.SH NAME
dumpdiff \- compare tensor dumps with golden data
.SH SYNOPSIS
\fBdumpdiff\fR \fICOMMAND\fR [\fIARGUMENT\fR...]
.br
\fBdumpdiff\fR \fB\-\-help\fR | \fB\-\-version\fR | \fB\-\-generate\fR man|bash|zsh
.SH DESCRIPTION
{}
{}.SH COMMANDS
)",
                                 Version(), Roff(kProgramSummary), ManExample(kProgramExample));
  for (const Command& command : commands) page += ManSection(command);
  return page += kManPageClosing;
}

}  // namespace dumpdiff
