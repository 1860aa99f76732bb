// Summaries as JSON and back, for the page and for the runs that a sweep stores. Stored shards must stay readable, so a
// key is never renamed; a member whose key a file lacks keeps its default.
#pragma once

#include <nlohmann/json.hpp>
#include <tuple>

#include "formats/text/base64.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {

using Json = nlohmann::ordered_json;

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Each key, followed by its member.
auto StoredKeys(Is<Box> auto& r) { return std::tie("offset", r.offset, "extent", r.extent); }
auto StoredKeys(Is<HeatMap> auto& r) { return std::tie("low", r.low, "high", r.high, "cells", r.cells); }
auto StoredKeys(Is<WorstElement> auto& r) {
  return std::tie("coordinates", r.coordinates, "golden", r.golden, "tested", r.tested, "error", r.error);
}
auto StoredKeys(Is<Portrait> auto& r) {
  return std::tie("shape", r.shape, "part", r.part, "rows", r.rows, "columns", r.columns, "golden", r.golden, "tested",
                  r.tested, "error", r.error, "equal", r.equal, "nonfinite", r.nonfinite, "least_decade",
                  r.least_decade, "decades", r.decades, "worst", r.worst, "corner", r.corner, "width", r.width,
                  "elements", r.elements, "where", r.where);
}
auto StoredKeys(Is<TileMap> auto& r) {
  return std::tie("name", r.name, "axes", r.axes, "extent", r.extent, "tiles", r.tiles, "example", r.example,
                  "left_out", r.left_out);
}
auto StoredKeys(Is<NamedTask> auto& r) { return std::tie("seq", r.seq, "task", r.task, "func_hash", r.func_hash); }
auto StoredKeys(Is<NightStrip> auto& r) { return std::tie("compared", r.compared, "failed", r.failed); }
auto StoredKeys(Is<Cause> auto& r) {
  return std::tie("id", r.id, "func_hash", r.func_hash, "opcode", r.opcode, "role", r.role, "symptom", r.symptom,
                  "traits", r.traits, "origins", r.origins, "inherited", r.inherited, "failing", r.failing, "waived",
                  r.waived, "new_failures", r.new_failures, "run", r.run, "device", r.device, "first", r.first, "place",
                  r.place, "detail", r.detail, "portrait", r.portrait, "map", r.map, "source", r.source, "producer",
                  r.producer, "consumer", r.consumer, "worse", r.worse, "flaky", r.flaky, "failing_share",
                  r.failing_share, "new_origins", r.new_origins, "owner", r.owner, "where", r.where, "nights",
                  r.nights);
}
auto StoredKeys(Is<KernelTimeChange> auto& r) {
  return std::tie("func_hash", r.func_hash, "opcode", r.opcode, "tasks", r.tasks, "ratio", r.ratio);
}
auto StoredKeys(Is<Changes> auto& r) {
  return std::tie("new_failure", r.new_failure, "still_failing", r.still_failing, "fixed", r.fixed, "drifted",
                  r.drifted, "added", r.added, "vanished", r.vanished, "no_longer_compared", r.no_longer_compared,
                  "failing_since", r.failing_since, "vanished_keys", r.vanished_keys, "kernel_times", r.kernel_times,
                  "worse", r.worse, "flaky", r.flaky, "no_longer_waived", r.no_longer_waived, "stale_runs",
                  r.stale_runs, "repeats_first_night", r.repeats_first_night);
}
auto StoredKeys(Is<Counts> auto& r) {
  return std::tie("pass", r.pass, "fail", r.fail, "skip", r.skip, "error", r.error, "missing", r.missing, "suspect",
                  r.suspect, "waived", r.waived, "uncovered", r.uncovered, "newly_failing", r.newly_failing, "exempt",
                  r.exempt, "weak", r.weak);
}
auto StoredKeys(Is<ChosenInput> auto& r) { return std::tie("what", r.what, "path", r.path); }
auto StoredKeys(Is<RowBrief> auto& r) { return std::tie("name", r.name, "reason", r.reason); }
auto StoredKeys(Is<RowGroup> auto& r) {
  return std::tie("opcode", r.opcode, "counts", r.counts, "causes", r.causes, "example", r.example);
}
auto StoredKeys(Is<Timeline> auto& r) {
  return std::tie("device", r.device, "tasks", r.tasks, "left_out", r.left_out, "start", r.start, "causes", r.causes,
                  "blames", r.blames);
}
auto StoredKeys(Is<RunSummary> auto& r) {
  return std::tie("name", r.name, "command", r.command, "inputs", r.inputs, "warnings", r.warnings, "notes", r.notes,
                  "pictures", r.pictures, "counts", r.counts, "skips", r.skips, "first_failures", r.first_failures,
                  "first_errors", r.first_errors, "first_changes", r.first_changes, "causes", r.causes, "changes",
                  r.changes, "groups", r.groups, "page_lines", r.page_lines, "rows", r.rows, "timelines", r.timelines,
                  "identity", r.identity, "date", r.date, "lost", r.lost, "excuse", r.excuse, "covered", r.covered,
                  "leading_lines", r.leading_lines, "rules", r.rules, "pictures_left_out", r.pictures_left_out,
                  "timelines_left_out", r.timelines_left_out, "selection", r.selection, "earlier_dates",
                  r.earlier_dates);
}
auto StoredKeys(Is<ExitPolicy> auto& r) {
  return std::tie("strict", r.strict, "min_coverage", r.min_coverage, "only_new_failures", r.only_new_failures);
}

template <typename Visit>
void ForEachKey(const Visit& /*visit*/) {}

template <typename Visit, typename Member, typename... Rest>
void ForEachKey(const Visit& visit, const char* key, Member& member, Rest&... rest) {
  visit(key, member);
  ForEachKey(visit, rest...);
}

template <typename Record>
concept Stored = requires(Record record) {
  StoredKeys(record);
};

// An ordered object copies all its members, however large, whenever it outgrows its room.
inline Json ObjectWithRoomFor(size_t members) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

// NOLINTBEGIN(readability-identifier-naming): the library looks for these names
void to_json(Json& json, const Stored auto& record) {
  json = ObjectWithRoomFor(std::tuple_size_v<decltype(StoredKeys(record))> / 2);
  const auto write = [&](const char* key, const auto& member) { json[key] = member; };
  std::apply([&](auto&... keys) { ForEachKey(write, keys...); }, StoredKeys(record));
}

void from_json(const Json& json, Stored auto& record) {
  const auto read = [&](const char* key, auto& member) {
    if (const auto found = json.find(key); found != json.end()) found->get_to(member);
  };
  std::apply([&](auto&... keys) { ForEachKey(read, keys...); }, StoredKeys(record));
}

template <Stored Record>
void to_json(Json& json, const std::shared_ptr<const Record>& record) {
  if (record) json = *record;
}

template <Stored Record>
void from_json(const Json& json, std::shared_ptr<const Record>& record) {
  if (!json.is_null()) record = std::make_shared<Record>(json.get<Record>());
}

inline void to_json(Json& json, Role role) { json = NameOf(role); }
inline void from_json(const Json& json, Role& role) { role = RoleNamed(json.get<std::string>()); }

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
// NOLINTEND(readability-identifier-naming)

// On one line. Bytes that are not UTF-8 are replaced.
inline std::string JsonText(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace dumpdiff
