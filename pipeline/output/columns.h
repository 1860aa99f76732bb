// The columns of results.csv and mismatches.csv. Their names and order are stored, so new ones go at the end.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "pipeline/model/row.h"
#include "pipeline/model/row_sink.h"

namespace dumpdiff {

class CsvWriter;

enum class CellType : uint8_t { kText, kInteger, kFloat, kFlag };

struct ResultColumn {
  std::string_view name;
  CellType type;
  void (*write)(CsvWriter& csv, const Row& row);  // null for the first, which is the run's name
};

std::span<const ResultColumn> ResultColumns();

std::string ResultHeaderLine();
std::string ResultLines(std::string_view run, const Rows& rows);

inline constexpr std::string_view kMismatchHeaderLine =
    "run,device,name,index,coordinates,golden,tested,error,tolerance\n";
// A line for each offender of a wrong row.
std::string MismatchLines(std::string_view run, const Row& row);

}  // namespace dumpdiff
