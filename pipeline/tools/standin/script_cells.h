// Reports as PyPTO's scripts write them: their columns, their spellings and their float64 treatment of NaN.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compare/rules/rule.h"

namespace dumpdiff {

enum class ScriptForm { kJune, kAugust };

// One row: column names, which are static text, and values.
using ScriptCells = std::vector<std::pair<std::string_view, std::string>>;

// AB>RESULT and the reason, for a row that was not compared.
void AddScriptVerdict(ScriptForm form, std::string_view verdict, std::string reason, ScriptCells& cells);

// All result columns. `rule` is a pypto rule.
void AddScriptResult(ScriptForm form, const Rule& rule, const Figures& figures, ScriptCells& cells);

// The columns in order of first use, as pandas makes them.
std::vector<std::string_view> ScriptColumns(const std::vector<ScriptCells>& rows);

// Cells that a row lacks are empty.
std::string ScriptCsv(const std::vector<std::string_view>& columns, const std::vector<ScriptCells>& rows);

// As Python's "%.<digits>g".
std::string PythonNumber(double value, int digits);

// The time in the names of the scripts' reports.
int64_t UnixMicroseconds();

}  // namespace dumpdiff
