#include "pipeline/output/run_store.h"

#include <tbb/parallel_for.h>
#include <unistd.h>

#include <algorithm>

#include "formats/io/checksum.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"
#include "pipeline/model/keys.h"
#include "pipeline/output/columns.h"
#include "pipeline/output/result_folder.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {

auto StoredKeys(Is<Manifest> auto& r) {
  return std::tie("format", r.format, "plan", r.plan, "settings", r.settings, "baseline_digest", r.baseline_digest,
                  "shard", r.shard, "shards", r.shards, "runs_of_shard", r.runs_of_shard, "rule", r.rule, "exit",
                  r.exit, "rule_words", r.rule_words, "baseline", r.baseline, "vanished_runs", r.vanished_runs,
                  "rule_warnings", r.rule_warnings, "executions", r.executions, "newest_input", r.newest_input);
}
auto StoredKeys(Is<ByteRange> auto& r) { return std::tie("begin", r.begin, "size", r.size); }
auto StoredKeys(Is<StoredPlace> auto& r) {
  return std::tie("number", r.number, "fingerprint", r.fingerprint, "ranges", r.ranges, "digests", r.digests);
}
auto StoredKeys(Is<StoredRun> auto& r) {
  return std::tuple_cat(StoredKeys(static_cast<StoredPlace&>(r)), std::tie("summary", r.summary));
}

namespace {

constexpr int kDeepestStoredJson = 16;

// JSON cannot hold stray bytes, and the reports make them printable anyway.
void MakeTextPrintable(Json& json) {
  if (json.is_string()) json = Printable(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& member : json) MakeTextPrintable(member);
}

std::string_view RowsOf(const StoredRun& run, size_t file) {
  return AsText(run.files[file]->Content()).substr(run.ranges[file].begin, run.ranges[file].size);
}

// The tables' digests are those that stored shards have. The history is larger, and takes a faster one.
uint64_t RowDigest(size_t file, std::string_view bytes, uint64_t before = StableHash("")) {
  return file == kHistoryFile ? Checksum(bytes, static_cast<uint32_t>(before)) : StableHash(bytes, before);
}

Status CheckStoredRows(const StoredRun& run) {
  if (run.ranges.size() != run.digests.size() || run.ranges.size() < kHistoryFile ||
      run.ranges.size() > run.files.size()) {
    return Fail("{} is damaged: {} lacks the places of its rows", kRunsFileName, run.summary.name);
  }
  for (size_t file = 0; file < run.ranges.size(); ++file) {
    const bool inside = run.files[file] && run.ranges[file].begin <= run.files[file]->Content().size();
    if (!inside || RowDigest(file, RowsOf(run, file)) != run.digests[file]) {
      return Fail("the rows of {} in {} are damaged, or are of another job", run.summary.name, kRowFileNames[file]);
    }
    run.files[file]->DoneReading(AsBytes(RowsOf(run, file)));
  }
  return {};
}

// New columns go at the end, so the header of an earlier version is the start of ours.
Result<size_t> CountMissingColumns(Bytes results) {
  std::string header;
  const Status stopped = ForEachCompressedLine(results, [&](std::string_view line) -> Status {
    header = std::string(line) + ',';
    return Fail("only the first line is of interest");
  });
  std::string ours = ResultHeaderLine();
  ours.back() = ',';
  if (header.empty() || !ours.starts_with(header))
    return Fail("{} is damaged, or takes a newer dumpdiff", kResultsFileName);
  return std::count(ours.begin() + std::ssize(header), ours.end(), ',');
}

std::string WithEmptyColumns(std::string_view frames, size_t columns) {
  constexpr size_t kFrameBytes = size_t{1} << 20;
  std::string widened;
  std::string lines;
  OrRefuse(ForEachCompressedLine(AsBytes(frames), [&](std::string_view line) -> Status {
    lines.append(line).append(columns, ',') += '\n';
    if (lines.size() >= kFrameBytes) widened += CompressFrame(std::exchange(lines, {}));
    return {};
  }));
  return widened + CompressFrame(lines);
}

// `take` sees each event of the parser, and returns true for a value that it has used up.
template <typename Record>
Status ParseRecord(std::string_view line, Record& record, const Json::parser_callback_t& take = {}) {
  const auto keep = [&](int depth, Json::parse_event_t event, Json& value) {
    return depth <= kDeepestStoredJson && !(take && take(depth, event, value));
  };
  try {
    Json::parse(line, keep).get_to(record);
  } catch (const Json::exception& error) {
    return Fail("{} is damaged: {}", kRunsFileName, error.what());
  }
  return {};
}

// A run may have very many causes and groups. As JSON values all at once, they would take ten times the memory, and
// quadratic time.
Status ParseRun(std::string_view line, StoredRun& run) {
  std::array<std::string, 2> keys;  // of the summary's member, and within that
  std::vector<Cause> causes;
  std::map<std::string, RowGroup> groups;
  Status parsed = ParseRecord(line, run, [&](int depth, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::key && (depth == 2 || depth == 3)) value.get_to(keys[depth - 2]);
    if (event != Json::parse_event_t::object_end || depth != 3) return false;
    if (keys[0] == "causes") value.get_to(causes.emplace_back());
    if (keys[0] == "groups") value.get_to(groups[keys[1]]);
    return keys[0] == "causes" || keys[0] == "groups";
  });
  run.summary.causes = std::move(causes);
  run.summary.groups = std::move(groups);
  return parsed;
}

// The summary's JSON, and the end of the line that it is part of.
std::string SummaryFrames(RunSummary& summary) {
  constexpr size_t kFrameBytes = size_t{256} << 10;
  std::vector<Cause> causes = std::exchange(summary.causes, {});
  std::map<std::string, RowGroup> groups = std::exchange(summary.groups, {});
  Json rest = summary;
  summary.causes = std::move(causes);
  summary.groups = std::move(groups);
  for (const char* raw : {"name", "identity", "lost", "excuse", "command", "inputs", "warnings", "notes"})
    MakeTextPrintable(rest[raw]);
  for (const char* apart : {"causes", "groups"}) rest.erase(apart);
  std::string frames;
  std::string text = R"({"causes":[)";
  bool is_first = true;
  const auto add = [&](const std::string& member) {
    text.append(std::exchange(is_first, false) ? "" : ",") += member;
    if (text.size() >= kFrameBytes) frames += CompressFrame(std::exchange(text, {}));
  };
  for (const Cause& cause : summary.causes) add(JsonText(cause));
  text += R"(],"groups":{)";
  is_first = true;
  for (const auto& [title, group] : summary.groups) add(JsonText(title) + ':' + JsonText(group));
  return frames + CompressFrame(text + "}," + JsonText(rest).substr(1) + "}\n");
}

// All or none, since some file systems have no hard links.
bool LinkRowFiles(const std::string& from, const std::string& to) {
  const auto is_linked = [&](std::string_view name) {
    return link(JoinPath(from, name).c_str(), JoinPath(to, name).c_str()) == 0;
  };
  if (std::ranges::all_of(kRowFileNames, is_linked)) return true;
  for (const std::string_view name : kRowFileNames) unlink(JoinPath(to, name).c_str());
  return false;
}

std::string ManifestFrame(const Manifest& manifest) {
  Json line = manifest;
  MakeTextPrintable(line);
  return CompressFrame(JsonText(line) + '\n');
}

std::string LineFrames(const StoredRun& run) {
  std::string start = JsonText(static_cast<const StoredPlace&>(run));
  start.back() = ',';
  return CompressFrame(start + R"("summary":)") + run.summary_frame;
}

}  // namespace

Result<RowFileInputs> OpenRowFiles(const std::string& folder) {
  RowFileInputs files;
  for (size_t file = 0; file < files.size(); ++file) {
    const auto opened = InputFile::Open(ResultFilePath(folder, kRowFileNames[file]));
    if (!opened && (file != kHistoryFile || !opened.error().not_found)) return Forward(opened);
    files[file] = opened.value_or(nullptr);
  }
  return files;
}

Result<StoredSweep> ReadStoredSweep(const std::string& folder) {
  const auto index = InputFile::Open(ResultFilePath(folder, kRunsFileName));
  if (!index) return Forward(index);
  const auto files = OpenRowFiles(folder);
  if (!files) return Forward(files);
  const Result<size_t> missing_columns = CountMissingColumns((*files)[kResultsFile]->Content());
  if (!missing_columns) return Forward(missing_columns);
  std::optional<StoredSweep> sweep;
  const Status read = ForEachCompressedLine((*index)->Content(), [&](std::string_view line) -> Status {
    if (!sweep) {
      Manifest manifest{.format = 0};
      if (Status parsed = ParseRecord(line, manifest); !parsed) return parsed;
      if (manifest.format != Manifest().format) return Fail("its format, {}, takes another dumpdiff", manifest.format);
      sweep = {std::move(manifest)};
      return {};
    }
    StoredRun run{{}, {}, *files, "", *missing_columns};
    if (Status sound = ParseRun(line, run).and_then([&] { return CheckStoredRows(run); }); !sound) return sound;
    if (run.ranges.size() == kHistoryFile) run.summary.identity = StableRunName(run.summary.name);
    sweep->runs.push_back(std::move(run));
    return {};
  });
  if (!sweep) return Fail("{}: {}", JoinPath(folder, kRunsFileName), read ? "it is empty" : read.error().message);
  if (!read) sweep->damage = read.error().message;
  return std::move(*sweep);
}

RunStoreWriter::RunStoreWriter(const std::string& folder, const Manifest& manifest, StageClock& clock)
    : RowFiles(folder, clock), index_(JoinPath(folder, kRunsFileName)) {
  index_.Write(ManifestFrame(manifest));
  BeginRun();
}

void RunStoreWriter::BeginRun() {
  ranges_.clear();
  digests_.clear();
  for (size_t file = 0; file < kRowFileNames.size(); ++file) {
    ranges_.push_back({SizeOf(file)});
    digests_.push_back(RowDigest(file, ""));
  }
}

void RunStoreWriter::Append(size_t file, std::string_view bytes) {
  RowFiles::Append(file, bytes);
  ranges_[file].size += bytes.size();
  digests_[file] = RowDigest(file, bytes, digests_[file]);
}

// A sweep writes each run twice, and its summary is most of the line. So that has a frame of its own, which is kept.
void RunStoreWriter::EncodeSummary(size_t number, RunSummary& summary) const {
  expected_[number]->summary_frame = SummaryFrames(summary);
}

void RunStoreWriter::EndRun(RunSummary& summary) {
  RowFiles::EndRun(summary);
  StoreRun(*expected_[ended_++], kRowFileNames.size());
}

void RunStoreWriter::StoreRun(StoredRun& run, size_t files) {
  run.ranges.assign(ranges_.begin(), ranges_.begin() + files);
  run.digests.assign(digests_.begin(), digests_.begin() + files);
  BeginRun();
  index_.Write(LineFrames(run));
}

void RunStoreWriter::Copy(StoredRun& run) {
  for (size_t file = 0; file < run.ranges.size(); ++file) {
    const std::string_view rows = RowsOf(run, file);
    const bool widens = file == kResultsFile && run.missing_columns > 0;
    widens ? Append(file, WithEmptyColumns(rows, run.missing_columns)) : Append(file, rows);
    if ((widens ? RowDigest(file, rows) : digests_[file]) != run.digests[file]) {
      Refuse("the stored rows of {} changed while they were copied", run.summary.name);
    }
    run.files[file]->DoneReading(AsBytes(RowsOf(run, file)));
  }
  if (run.summary_frame.empty()) run.summary_frame = SummaryFrames(run.summary);
  StoreRun(run, run.ranges.size());
}

void RunStoreWriter::Close() {
  RowFiles::Close();
  index_.Close();
}

std::vector<RunSummary> Assemble(const std::string& folder, const Manifest& manifest, std::vector<StoredRun> runs,
                                 const std::string& just_written) {
  if (!just_written.empty() && LinkRowFiles(just_written, folder)) {
    std::vector<std::string> lines(runs.size());
    tbb::parallel_for(size_t{0}, runs.size(), [&](size_t i) { lines[i] = LineFrames(runs[i]); });
    WriteFileInPieces(JoinPath(folder, kRunsFileName), [&](const TextSink& write) {
      write(ManifestFrame(manifest));
      for (const std::string& line : lines) write(line);
    });
  } else {
    StageClock untimed;
    RunStoreWriter writer(folder, manifest, untimed);
    for (StoredRun& run : runs) writer.Copy(run);
    writer.Close();
  }
  std::vector<RunSummary> summaries;
  summaries.reserve(runs.size());
  for (StoredRun& run : runs) summaries.push_back(std::move(run.summary));
  return summaries;
}

}  // namespace dumpdiff
