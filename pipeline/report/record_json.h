// Summaries as JSON and back, for the page and for the runs that a sweep stores. Stored shards must stay readable, so a
// member is never renamed here; one that a file lacks keeps its default.
#pragma once

#include <nlohmann/json.hpp>

#include "formats/text/base64.h"
#include "pipeline/report/outcome.h"

namespace dumpdiff {

using Json = nlohmann::ordered_json;

template <typename T>
void ReadMember(const Json& json, const char* name, T& member) {
  if (const auto found = json.find(name); found != json.end()) found->get_to(member);
}

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): the library looks for these names
#define DUMPDIFF_WRITE_MEMBER(member) json[#member] = record.member;
#define DUMPDIFF_READ_MEMBER(member) ReadMember(json, #member, record.member);
#define DUMPDIFF_JSON_RECORD(Type, ...)                                           \
  inline void to_json(Json& json, const Type& record) {                           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(DUMPDIFF_WRITE_MEMBER, __VA_ARGS__)) \
  }                                                                               \
  inline void from_json(const Json& json, Type& record) {                         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(DUMPDIFF_READ_MEMBER, __VA_ARGS__))  \
  }

inline void to_json(Json& json, const Picture& picture) {
  json = {{"title", picture.title}, {"png", ToBase64(picture.png)}};
}
inline void from_json(const Json& json, Picture& picture) {
  picture = {json.at("title"), FromBase64(json.at("png").get<std::string>())};
}

inline void to_json(Json& json, const RuleChoice& rule) {
  json = {{"name", rule.name}};
  for (const auto& [key, value] : {std::pair("rtol", rule.rtol), {"atol", rule.atol}, {"ulp", rule.ulp}}) {
    if (value) json[key] = *value;
  }
  for (const auto& [key, value] : {std::pair("equal_inf", rule.equal_inf), {"equal_nan", rule.equal_nan}}) {
    if (value) json[key] = *value;
  }
}

inline void from_json(const Json& json, RuleChoice& rule) {
  json.at("name").get_to(rule.name);
  for (const auto& [key, value] : {std::pair("rtol", &rule.rtol), {"atol", &rule.atol}, {"ulp", &rule.ulp}}) {
    if (json.contains(key)) *value = json[key].get<double>();
  }
  for (const auto& [key, value] : {std::pair("equal_inf", &rule.equal_inf), {"equal_nan", &rule.equal_nan}}) {
    if (json.contains(key)) *value = json[key].get<bool>();
  }
}
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

DUMPDIFF_JSON_RECORD(Box, offset, extent)
DUMPDIFF_JSON_RECORD(HeatMap, low, high, cells)
DUMPDIFF_JSON_RECORD(WorstElement, coordinates, golden, tested, error)
DUMPDIFF_JSON_RECORD(Portrait, shape, part, rows, columns, golden, tested, error, equal, nonfinite, least_decade,
                     decades, worst)
DUMPDIFF_JSON_RECORD(TileMap, name, axes, extent, tiles, example, left_out)
DUMPDIFF_JSON_RECORD(NamedTask, seq, task, func_hash)
DUMPDIFF_JSON_RECORD(Cause, id, func_hash, opcode, role, symptom, traits, origins, inherited, failing, waived,
                     new_failures, run, device, first, place, detail, portrait, map, source, producer, consumer)
DUMPDIFF_JSON_RECORD(KernelTimeChange, func_hash, opcode, tasks, ratio)
DUMPDIFF_JSON_RECORD(Changes, new_failure, still_failing, fixed, drifted, added, vanished, no_longer_compared,
                     failing_since, vanished_keys, kernel_times)
DUMPDIFF_JSON_RECORD(Counts, pass, fail, skip, error, missing, suspect, waived, uncovered, newly_failing, exempt)
DUMPDIFF_JSON_RECORD(ChosenInput, what, path)
DUMPDIFF_JSON_RECORD(RowBrief, name, reason)
DUMPDIFF_JSON_RECORD(RowGroup, opcode, counts, causes, example)
DUMPDIFF_JSON_RECORD(Timeline, device, tasks, left_out)
DUMPDIFF_JSON_RECORD(RunSummary, name, command, inputs, warnings, notes, pictures, counts, skips, first_failures,
                     first_errors, first_changes, causes, changes, groups, page_lines, rows, timelines)
DUMPDIFF_JSON_RECORD(ExitPolicy, strict, min_coverage, only_new_failures)

// On one line. Bytes that are not UTF-8 are replaced.
inline std::string JsonText(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace dumpdiff
