// runs.jsonl.zst, which says where in the RowFiles of its folder each run's rows lie, and holds each run's
// summary. With it, finished runs are taken over by --resume and by merge without being compared or even inflated
// again. Its first line is the manifest, and each further line a run.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "formats/io/input_file.h"
#include "pipeline/model/outcome.h"
#include "pipeline/output/row_files.h"

namespace dumpdiff {

inline constexpr std::string_view kRunsFileName = "runs.jsonl.zst";

struct Manifest {
  int format = 1;
  // Shards of one sweep agree in these four.
  std::string plan;      // a digest of the runs found
  std::string settings;  // all that decides the rows, in words
  std::string baseline_digest;
  std::string executions;    // a digest of which executions of the runs were found; old shards have none
  std::string newest_input;  // when it was written
  size_t shard = 0;
  size_t shards = 1;
  size_t runs_of_shard = 0;
  // For the reports of a merge.
  RuleChoice rule;
  ExitPolicy exit;
  std::vector<std::string> rule_words;
  std::string baseline;
  Changes vanished_runs;                   // only in old shards, which have no rows for lost runs
  std::vector<std::string> rule_warnings;  // as if this shard were the whole sweep
};

struct ByteRange {
  uint64_t begin = 0;
  uint64_t size = 0;
};

using RowFileInputs = std::array<std::shared_ptr<const InputFile>, kRowFileNames.size()>;

struct StoredPlace {
  size_t number = 0;        // in the whole sweep
  std::string fingerprint;  // of its name, its files and the settings
  // By RowFile. Shards from before the history have only the two tables.
  std::vector<ByteRange> ranges;
  std::vector<uint64_t> digests;
};

struct StoredRun : StoredPlace {
  RunSummary summary;
  RowFileInputs files;
  std::string summary_frame;   // the end of its line, once that was written
  size_t missing_columns = 0;  // that were added to results.csv since it was stored
};

struct StoredSweep {
  Manifest manifest;
  std::vector<StoredRun> runs;
  std::string damage;  // why it may have more runs than these
};

// Fails unless at least the manifest can be read.
Result<StoredSweep> ReadStoredSweep(const std::string& folder);

// Writes the RowFiles and this one. Whenever it is killed, the runs that were ended can be read.
class RunStoreWriter : public RowFiles {
 public:
  RunStoreWriter(const std::string& folder, const Manifest& manifest, StageClock& clock);

  // Announces the next run that will end. It has its number and fingerprint, and then gets its ranges and digests.
  void Expect(StoredRun& run) { expected_.push_back(&run); }
  void EncodeSummary(size_t number, RunSummary& summary) const override;
  void EndRun(RunSummary& summary) override;
  // Refuses a run whose files changed meanwhile.
  void Copy(StoredRun& run);
  void Close() override;

 private:
  void Append(size_t file, std::string_view bytes) override;
  void BeginRun();
  void StoreRun(StoredRun& run, size_t files);

  OutputFile index_;
  std::vector<StoredRun*> expected_;
  size_t ended_ = 0;               // of those
  std::vector<ByteRange> ranges_;  // of the run at hand
  std::vector<uint64_t> digests_;
};

// Writes the runs, in their order, into a folder, and returns their summaries. If a RunStoreWriter has `just_written`
// these runs and no others into another folder, its files need no copying.
std::vector<RunSummary> Assemble(const std::string& folder, const Manifest& manifest, std::vector<StoredRun> runs,
                                 const std::string& just_written = "");

// The history is null if the folder has none.
Result<RowFileInputs> OpenRowFiles(const std::string& folder);

}  // namespace dumpdiff
