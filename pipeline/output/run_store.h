// runs.jsonl.zst, which says where in the two CSV files of its folder each run's rows lie, and holds each run's
// summary. With it, finished runs are taken over by --resume and by merge without being compared or even inflated
// again. Its first line is the manifest, and each further line a run.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "formats/io/input_file.h"
#include "pipeline/model/outcome.h"
#include "pipeline/output/csv_files.h"

namespace dumpdiff {

inline constexpr std::string_view kRunsFileName = "runs.jsonl.zst";

struct Manifest {
  int format = 1;
  // Shards of one sweep agree in these three.
  std::string plan;      // a digest of the runs found
  std::string settings;  // all that decides the rows, in words
  std::string baseline_digest;
  size_t shard = 0;
  size_t shards = 1;
  size_t runs_of_shard = 0;
  // For the reports of a merge.
  RuleChoice rule;
  ExitPolicy exit;
  std::vector<std::string> rule_words;
  std::string baseline;
  Changes vanished_runs;
  std::vector<std::string> rule_warnings;  // as if this shard were the whole sweep
};

struct ByteRange {
  uint64_t begin = 0;
  uint64_t size = 0;
};

struct StoredRun {
  size_t number = 0;        // in the whole sweep
  std::string fingerprint;  // of its name, its files and the settings
  RunSummary summary;
  std::array<ByteRange, 2> ranges;  // in results.csv.zst and mismatches.csv.zst
  std::array<uint64_t, 2> digests{};
  std::array<std::shared_ptr<const InputFile>, 2> files;
};

struct StoredSweep {
  Manifest manifest;
  std::vector<StoredRun> runs;
  std::string damage;  // why it may have more runs than these
};

// Fails unless at least the manifest can be read.
Result<StoredSweep> ReadStoredSweep(const std::string& folder);

// Writes the three files. Whenever it is killed, the runs that were ended can be read.
class RunStoreWriter : public CsvFiles {
 public:
  RunStoreWriter(const std::string& folder, const Manifest& manifest, StageClock& clock);

  // Announces the next run that will end. It has its number and fingerprint, and then gets its ranges and digests.
  void Expect(StoredRun& run) { expected_.push_back(&run); }
  void EndRun(RunSummary& summary) override;
  // Refuses a run whose files changed meanwhile.
  void Copy(StoredRun& run);
  void Close() override;

 private:
  void Append(std::string_view results, std::string_view mismatches) override;

  OutputFile index_;
  std::deque<StoredRun*> expected_;
  std::array<uint64_t, 2> begins_ = Sizes();
  std::array<uint64_t, 2> digests_;
};

// Writes the runs, in their order, as the three files of a folder, and returns their summaries.
std::vector<RunSummary> Assemble(const std::string& folder, const Manifest& manifest, std::vector<StoredRun> runs);

// Opens the two CSV files of a folder.
Result<std::array<std::shared_ptr<const InputFile>, 2>> OpenRowFiles(const std::string& folder);

}  // namespace dumpdiff
