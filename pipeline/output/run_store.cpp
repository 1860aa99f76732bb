#include "pipeline/output/run_store.h"

#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"
#include "pipeline/output/result_folder.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {

auto StoredKeys(Is<Manifest> auto& r) {
  return std::tie("format", r.format, "plan", r.plan, "settings", r.settings, "baseline_digest", r.baseline_digest,
                  "shard", r.shard, "shards", r.shards, "runs_of_shard", r.runs_of_shard, "rule", r.rule, "exit",
                  r.exit, "rule_words", r.rule_words, "baseline", r.baseline, "vanished_runs", r.vanished_runs,
                  "rule_warnings", r.rule_warnings);
}
auto StoredKeys(Is<ByteRange> auto& r) { return std::tie("begin", r.begin, "size", r.size); }
auto StoredKeys(Is<StoredRun> auto& r) {
  return std::tie("number", r.number, "fingerprint", r.fingerprint, "ranges", r.ranges, "digests", r.digests, "summary",
                  r.summary);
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

Status CheckStoredRows(const StoredRun& run) {
  for (size_t file = 0; file < run.files.size(); ++file) {
    const bool inside = run.ranges[file].begin <= run.files[file]->Content().size();
    if (!inside || StableHash(RowsOf(run, file)) != run.digests[file]) {
      return Fail("the rows of {} in {} are damaged, or are of another job", run.summary.name,
                  file == 0 ? kResultsFileName : kMismatchesFileName);
    }
    run.files[file]->DoneReading(AsBytes(RowsOf(run, file)));
  }
  return {};
}

template <typename Record>
Status ParseRecord(std::string_view line, Record& record) {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth <= kDeepestStoredJson;
  };
  try {
    Json::parse(line, shallow).get_to(record);
  } catch (const Json::exception& error) {
    return Fail("{} is damaged: {}", kRunsFileName, error.what());
  }
  return {};
}

}  // namespace

Result<std::array<std::shared_ptr<const InputFile>, 2>> OpenRowFiles(const std::string& folder) {
  const auto results = InputFile::Open(ResultFilePath(folder, kResultsFileName));
  const auto mismatches = InputFile::Open(ResultFilePath(folder, kMismatchesFileName));
  if (!results || !mismatches) return Forward(results ? mismatches : results);
  return std::array{*results, *mismatches};
}

Result<StoredSweep> ReadStoredSweep(const std::string& folder) {
  const auto index = InputFile::Open(ResultFilePath(folder, kRunsFileName));
  if (!index) return Forward(index);
  const auto files = OpenRowFiles(folder);
  if (!files) return Forward(files);
  std::optional<StoredSweep> sweep;
  const Status read = ForEachCompressedLine((*index)->Content(), [&](std::string_view line) -> Status {
    if (!sweep) {
      Manifest manifest{.format = 0};
      if (Status parsed = ParseRecord(line, manifest); !parsed) return parsed;
      if (manifest.format != Manifest().format) return Fail("its format, {}, takes another dumpdiff", manifest.format);
      sweep = {std::move(manifest)};
      return {};
    }
    StoredRun run{.files = *files};
    if (Status sound = ParseRecord(line, run).and_then([&] { return CheckStoredRows(run); }); !sound) return sound;
    sweep->runs.push_back(std::move(run));
    return {};
  });
  if (!sweep) return Fail("{}: {}", JoinPath(folder, kRunsFileName), read ? "it is empty" : read.error().message);
  if (!read) sweep->damage = read.error().message;
  return std::move(*sweep);
}

RunStoreWriter::RunStoreWriter(const std::string& folder, const Manifest& manifest, StageClock& clock)
    : CsvFiles(folder, clock), index_(JoinPath(folder, kRunsFileName)), digests_{StableHash(""), StableHash("")} {
  Json line = manifest;
  MakeTextPrintable(line);
  index_.Write(CompressFrame(JsonText(line) + '\n'));
}

void RunStoreWriter::Append(std::string_view results, std::string_view mismatches) {
  CsvFiles::Append(results, mismatches);
  digests_ = {StableHash(results, digests_[0]), StableHash(mismatches, digests_[1])};
}

void RunStoreWriter::EndRun(RunSummary& summary) {
  StoredRun& run = *expected_.front();
  expected_.pop_front();
  const std::array<uint64_t, 2> ends = Sizes();
  run.ranges = {{{begins_[0], ends[0] - begins_[0]}, {begins_[1], ends[1] - begins_[1]}}};
  run.digests = std::exchange(digests_, {StableHash(""), StableHash("")});
  begins_ = ends;
  Json line =
      StoredRun{.number = run.number, .fingerprint = run.fingerprint, .ranges = run.ranges, .digests = run.digests};
  Json& stored = line["summary"] = summary;
  for (const char* raw : {"name", "command", "inputs", "warnings", "notes"}) MakeTextPrintable(stored[raw]);
  index_.Write(CompressFrame(JsonText(line) + '\n'));
}

void RunStoreWriter::Copy(StoredRun& run) {
  Append(RowsOf(run, 0), RowsOf(run, 1));
  if (digests_ != run.digests) Refuse("the stored rows of {} changed while they were copied", run.summary.name);
  for (size_t file = 0; file < run.files.size(); ++file) run.files[file]->DoneReading(AsBytes(RowsOf(run, file)));
  Expect(run);
  EndRun(run.summary);
}

void RunStoreWriter::Close() {
  CsvFiles::Close();
  index_.Close();
}

std::vector<RunSummary> Assemble(const std::string& folder, const Manifest& manifest, std::vector<StoredRun> runs) {
  StageClock untimed;
  RunStoreWriter writer(folder, manifest, untimed);
  std::vector<RunSummary> summaries;
  for (StoredRun& run : runs) {
    writer.Copy(run);
    summaries.push_back(std::move(run.summary));
  }
  writer.Close();
  return summaries;
}

}  // namespace dumpdiff
