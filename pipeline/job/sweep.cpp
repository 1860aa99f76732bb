#include "pipeline/job/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "formats/text/strings.h"
#include "pipeline/job/run_search.h"
#include "pipeline/judge/rulebook.h"
#include "pipeline/output/run_store.h"

namespace dumpdiff {
namespace {

// The number of this shard, and how many there are.
std::pair<size_t, size_t> ShardOf(const JobSpec& spec) {
  std::string_view rest = spec.shard.empty() ? "0/1" : std::string_view(spec.shard);
  const std::optional<uint64_t> shard = ParseUnsigned(TakeUntil('/', rest));
  const std::optional<uint64_t> shards = ParseUnsigned(rest);
  if (!shard || !shards || *shard >= *shards || *shards > kMostShards) {
    Refuse("--shard '{}' is not I/N with I from 0 to N-1, such as 0/4", spec.shard);
  }
  return {*shard, *shards};
}

std::string SettingsText(const JobSpec& spec, const JobSettings& settings) {
  // The rules file counts by its content, not by its name.
  std::vector<std::string> words = settings.rule_words;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "--rules") words[i + 1] = fmt::format("{:016x}", settings.judging.rules->Fingerprint());
  }
  for (const std::string& glob : spec.only) words.insert(words.end(), {"--only", glob});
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
  Sources sources;
  for (StoredRun& run : share) {
    if (run.files[0]) continue;
    pending.push_back(&run);
    sources.push_back(MakeRunSource(found[run.number], job.BaselineOrNull()));
  }
  std::string folder;
  for (int attempt = 0; folder.empty() || PathExists(folder); ++attempt)
    folder = JoinPath(journal, std::to_string(attempt));
  CreateFolder(folder);
  RunStoreWriter writer(folder, manifest, job.Clock());
  for (StoredRun* run : pending) writer.Expect(*run);
  std::vector<RunSummary> summaries = job.Compare(std::move(sources), {&writer});
  writer.Close();
  const auto files = OrRefuse(OpenRowFiles(folder));
  for (size_t i = 0; i < pending.size(); ++i) {
    pending[i]->summary = std::move(summaries[i]);
    pending[i]->files = files;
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

Outcome Sweep(const JobSpec& spec, const JobSettings& settings) {
  if (!spec.sbatch.empty()) Refuse("--sbatch needs --slurm");
  const auto [shard, shards] = ShardOf(spec);
  const FolderLock lock(spec.out, kSweepLockName);
  Job job(spec, settings);
  std::vector<FoundRun> found;
  WithThreads(spec.threads, [&] { found = FindRuns(spec.folders, spec.out); });
  if (found.empty()) {
    Refuse("no runs: looked for dump_tensor*, verify* and case folders below {}", fmt::join(spec.folders, ", "));
  }
  std::vector<uint64_t> bytes;
  std::vector<std::string> identities;
  for (const FoundRun& run : found) {
    bytes.push_back(run.stamp.bytes);
    identities.push_back(run.identity);
  }
  const std::vector<size_t> shard_of = DealShards(bytes, shards);
  const Baseline* baseline = job.BaselineOrNull();
  Manifest manifest{.plan = PlanOf(found),
                    .settings = SettingsText(spec, settings),
                    .baseline_digest = baseline != nullptr ? baseline->digest : "",
                    .shard = shard,
                    .shards = shards,
                    .runs_of_shard = static_cast<size_t>(std::count(shard_of.begin(), shard_of.end(), shard)),
                    .rule = settings.judging.rule,
                    .exit = settings.exit,
                    .rule_words = settings.rule_words,
                    .baseline = baseline != nullptr ? spec.baseline : "",
                    .vanished_runs = shard == 0 ? job.VanishedRunsBesides(identities) : Changes()};

  const std::string journal = JournalOf(spec.out);
  if (!spec.resume) RemoveJournal(journal);
  std::map<std::string, StoredRun> finished =
      spec.resume ? FinishedRunsIn(spec.out) : std::map<std::string, StoredRun>();
  std::vector<StoredRun> share;
  int64_t resumed = 0;
  for (size_t number = 0; number < found.size(); ++number) {
    if (shard_of[number] != shard) continue;
    const std::string fingerprint = FingerprintOf(found[number], manifest);
    auto stored = finished.extract(fingerprint);
    share.push_back(stored ? std::move(stored.mapped()) : StoredRun{.fingerprint = fingerprint});
    share.back().number = number;
    resumed += stored ? 1 : 0;
  }
  finished.clear();
  CompareIntoJournal(found, manifest, journal, job, share);

  manifest.rule_warnings = settings.RuleWarnings(resumed == 0);
  Outcome outcome = job.Summarize(Assemble(job.StagingFolder(), manifest, std::move(share)), manifest.vanished_runs,
                                  resumed == 0 && shards == 1);
  outcome.timing.runs_resumed = resumed;
  if (manifest.runs_of_shard == 0) outcome.status = {};  // there are more shards than runs
  job.Publish(outcome);
  RemoveJournal(journal);
  RemoveOwnFolder(journal);
  return outcome;
}

}  // namespace dumpdiff
