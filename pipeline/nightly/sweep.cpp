#include "pipeline/nightly/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>

#include "formats/text/strings.h"
#include "pipeline/nightly/run_search.h"
#include "pipeline/nightly/run_store.h"
#include "pipeline/rulebook/rulebook.h"

namespace dumpdiff {
namespace {

std::string SettingsOf(const JobOptions& options) {
  // The rules file counts by its content, not by its name.
  std::vector<std::string> words = options.rule_words;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "--rules") words[i + 1] = fmt::format("{:016x}", options.judge.rules->Fingerprint());
  }
  for (const std::string& glob : options.judge.only) words.insert(words.end(), {"--only", glob});
  return Printable(fmt::format("dumpdiff {} {}", Version(), ShellLine(words)));
}

std::string PlanOf(const std::vector<FoundRun>& runs) {
  uint64_t digest = StableHash("");
  for (const FoundRun& run : runs) digest = StableHash(fmt::format("{}/{}/", run.name, run.stamp.sizes_digest), digest);
  return fmt::format("{:016x}", digest);
}

std::string FingerprintOf(const FoundRun& run, const Manifest& manifest) {
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}\n{}", run.path, run.name, run.identity, manifest.settings, manifest.baseline_digest);
  return fmt::format("{:016x}{:016x}{:016x}", StableHash(text), run.stamp.sizes_digest, run.stamp.times_digest);
}

// Each attempt has a folder of its own in the journal.
void RemoveJournal(const std::string& journal) {
  for (const std::string& attempt : SubfolderNames(journal)) RemoveOwnFolder(JoinPath(journal, attempt));
}

std::map<std::string, StoredRun> FinishedRunsIn(const std::string& out) {
  std::vector<std::string> folders = {out};
  for (const std::string& attempt : SubfolderNames(JournalOf(out)))
    folders.push_back(JoinPath(JournalOf(out), attempt));
  std::map<std::string, StoredRun> finished;  // by fingerprint
  for (const std::string& folder : folders) {
    Result<StoredSweep> stored = ReadStoredSweep(folder);
    if (!stored) continue;
    for (StoredRun& run : stored->runs) finished[run.fingerprint] = std::move(run);
  }
  return finished;
}

// Completes the runs of `share` that have no rows yet.
void CompareIntoJournal(const std::vector<FoundRun>& found, const Manifest& manifest, const std::string& journal,
                        Job& job, std::vector<StoredRun>& share) {
  std::vector<StoredRun*> pending;
  std::vector<std::unique_ptr<Source>> sources;
  for (StoredRun& run : share) {
    if (run.files[0]) continue;
    pending.push_back(&run);
    sources.push_back(MakeRunSource(found[run.number], job.BaselineOrNull()));
  }
  std::string folder;
  for (int attempt = 0; folder.empty() || PathExists(folder); ++attempt)
    folder = JoinPath(journal, std::to_string(attempt));
  CreateFolder(folder);
  RunStoreWriter writer(folder, manifest);
  size_t done = 0;
  std::vector<RunSummary> summaries = job.Compare(
      std::move(sources), {.write = [&](const Frames& frames) { writer.Write(frames.results, frames.mismatches); },
                           .run_done =
                               [&](RunSummary& summary) {
                                 StoredRun& run = *pending[done++];
                                 summary.command = CommandFor(found[run.number]);
                                 run = writer.EndRun(run.number, run.fingerprint, summary);
                               }});
  writer.Close();
  const auto files = OpenRowFiles(folder);
  if (!files) throw std::runtime_error(files.error().message);
  for (size_t i = 0; i < pending.size(); ++i) {
    pending[i]->summary = std::move(summaries[i]);
    pending[i]->files = *files;
  }
}

}  // namespace

std::string JournalOf(const std::string& out) { return JoinPath(out, ".dumpdiff-journal"); }

std::vector<size_t> DealShards(const std::vector<uint64_t>& bytes, size_t shards) {
  std::vector<size_t> by_size(bytes.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(), [&](size_t a, size_t b) { return bytes[a] > bytes[b]; });
  std::set<std::pair<uint64_t, size_t>> loads;
  for (size_t shard = 0; shard < std::min(shards, bytes.size()); ++shard) loads.emplace(0, shard);
  std::vector<size_t> shard_of(bytes.size());
  for (const size_t run : by_size) {
    auto lightest = loads.extract(loads.begin());
    shard_of[run] = lightest.value().second;
    lightest.value().first += bytes[run] + 1;
    loads.insert(std::move(lightest));
  }
  return shard_of;
}

Outcome Sweep(const SweepOptions& sweep, JobOptions options) {
  const FolderLock lock(options.out, kSweepLockName);
  options.broken = BrokenSource::kErrorRow;
  Job job(options);
  std::vector<FoundRun> found;
  WithThreads(options.threads, [&] { found = FindRuns(sweep.roots, options.out); });
  if (found.empty()) {
    throw std::runtime_error(fmt::format("no runs: looked for dump_tensor*, verify* and case folders below {}",
                                         fmt::join(sweep.roots, ", ")));
  }
  std::vector<uint64_t> bytes;
  std::vector<std::string> identities;
  for (const FoundRun& run : found) {
    bytes.push_back(run.stamp.bytes);
    identities.push_back(run.identity);
  }
  const std::vector<size_t> shard_of = DealShards(bytes, sweep.shards);
  const Baseline* baseline = job.BaselineOrNull();
  Manifest manifest{.plan = PlanOf(found),
                    .settings = SettingsOf(options),
                    .baseline_digest = baseline != nullptr ? baseline->digest : "",
                    .shard = sweep.shard,
                    .shards = sweep.shards,
                    .runs_of_shard = static_cast<size_t>(std::count(shard_of.begin(), shard_of.end(), sweep.shard)),
                    .rule = options.judge.rule,
                    .exit = options.exit,
                    .rule_words = options.rule_words,
                    .baseline = baseline != nullptr ? options.baseline : "",
                    .vanished_runs = sweep.shard == 0 ? job.VanishedRunsBesides(identities) : Changes()};

  const std::string journal = JournalOf(options.out);
  if (!sweep.resume) RemoveJournal(journal);
  std::map<std::string, StoredRun> finished =
      sweep.resume ? FinishedRunsIn(options.out) : std::map<std::string, StoredRun>();
  std::vector<StoredRun> share;
  int64_t resumed = 0;
  for (size_t number = 0; number < found.size(); ++number) {
    if (shard_of[number] != sweep.shard) continue;
    const std::string fingerprint = FingerprintOf(found[number], manifest);
    auto stored = finished.extract(fingerprint);
    share.push_back(stored ? std::move(stored.mapped()) : StoredRun{.fingerprint = fingerprint});
    share.back().number = number;
    resumed += stored ? 1 : 0;
  }
  finished.clear();
  CompareIntoJournal(found, manifest, journal, job, share);

  manifest.rule_warnings = RuleWarnings(options.judge, resumed == 0);
  options.conclude = [&](Outcome& outcome) {
    outcome.timing.runs_resumed = resumed;
    if (manifest.runs_of_shard == 0) outcome.status = {};  // there are more shards than runs
  };
  Outcome outcome = job.Conclude(Assemble(job.StagingFolder(), manifest, std::move(share)), manifest.vanished_runs,
                                 resumed == 0 && sweep.shards == 1);
  RemoveJournal(journal);
  RemoveOwnFolder(journal);
  return outcome;
}

}  // namespace dumpdiff
