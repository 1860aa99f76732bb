// history.dumpdiff: a record for each run, so that shards are joined by copying bytes.
//
// A record is some parts, each its size in digits, a colon and its bytes: a header, the run's keys, and the rows of
// each night. The header is a zstd frame of lines with tabs between their fields. The first line has the format, 1, and
// the run's identity, name and likeness; each further line has a night's number, date, execution, devices and trouble.
#pragma once

#include "formats/core/result.h"
#include "pipeline/model/nights.h"

namespace dumpdiff {

// Empty for a run without nights.
std::string HistoryRecord(const RunHistory& run);

Result<std::vector<RunHistory>> ParseHistory(std::string_view records);

}  // namespace dumpdiff
