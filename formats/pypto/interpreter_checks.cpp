#include "formats/pypto/interpreter_checks.h"

#include "formats/io/input_file.h"
#include "formats/text/csv_table.h"
#include "formats/text/strings.h"

namespace dumpdiff {

Result<InterpreterChecks> InterpreterChecks::Parse(Bytes csv) {
  enum Column { kPhase, kPathName, kPathMagic, kLoops, kResult };
  InterpreterChecks checks;
  if (csv.empty()) return checks;
  const Result<CsvTableText> table = CsvTableText::Open(
      AsText(csv), {"B>PHASE_NAME", "PATH_FUNC:func_magicname", "PATH_FUNC:funcmagic", "LOOP_INFO", "AB>RESULT"});
  if (!table) return Forward(table);
  const auto visit = [&](const std::vector<std::string_view>& cells) -> Status {
    const auto cell = [&](Column column) {
      return table->PlaceOf(column) < cells.size() ? cells[table->PlaceOf(column)] : "";
    };
    if (cell(kResult) != "EXCEPTION" && cell(kResult) != "FAIL") return {};
    std::string_view path_magic = cell(kPathMagic);
    (cell(kResult) == "FAIL" ? checks.failures : checks.exceptions)
        .push_back({std::string(cell(kPhase)), std::string(cell(kPathName)),
                    ParseInteger(TakeUntil('.', path_magic)).value_or(-1), ParseLoops(cell(kLoops))});
    return {};
  };
  // Nearly every line is a PASS, and need not be split.
  const Status read = table->ForEachLine(visit, [](std::string_view line) {
    return line.find("FAIL") != std::string_view::npos || line.find("EXCEPTION") != std::string_view::npos;
  });
  if (!read) return Forward(read);
  return checks;
}

Result<InterpreterChecks> InterpreterChecks::Read(const std::string& path) { return ParseFile(path, Parse); }

}  // namespace dumpdiff
