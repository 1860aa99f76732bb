#include "pipeline/job/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "formats/text/strings.h"
#include "pipeline/job/options.h"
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
  std::vector<std::string> words = WordsOf(spec, JudgingArguments, {"--rules"});
  if (const auto& rules = settings.judging.rules)
    words.insert(words.end(), {"--rules", fmt::format("{:016x}", rules->Fingerprint())});
  for (const std::string& glob : spec.only) words.insert(words.end(), {"--only", glob});
  if (!spec.cause.empty()) words.insert(words.end(), {"--cause", spec.cause});
  return Printable(fmt::format("dumpdiff {} {}", Version(), ShellLine(words)));
}

std::string PlanOf(std::span<const FoundRun> runs) {
  uint64_t digest = StableHash("");
  for (const FoundRun& run : runs) digest = StableHash(fmt::format("{}/{}/", run.name, run.stamp.sizes_digest), digest);
  return fmt::format("{:016x}", digest);
}

// `executions` are the runs' own, by number.
void NoteInputs(std::span<const FoundRun> found, std::span<const uint64_t> executions, Manifest& manifest) {
  uint64_t digest = StableHash("");
  int64_t newest = 0;
  for (size_t number = 0; number < found.size(); ++number) {
    digest = StableHash(fmt::format("{}/", executions[number]), digest);
    newest = std::max(newest, found[number].stamp.newest);
  }
  manifest.plan = PlanOf(found);
  manifest.executions = fmt::format("{:016x}", digest);
  manifest.newest_input = UtcText(newest);
}

// Stamping a run just before it is read leaves its files in the caches, which halves what the two cost the kernel. But
// shards are dealt, finished runs found and renamed ones recognised by their stamps.
bool NeedsStampsFirst(const JobSpec& spec, const Baseline* baseline, const std::vector<FoundRun>& found) {
  if (spec.resume || ShardOf(spec).second > 1) return true;
  std::vector<std::string> names(found.size());
  std::ranges::transform(found, names.begin(), &FoundRun::name);
  return baseline != nullptr && !AreKnownByName(*baseline, names);
}

std::string FingerprintOf(const FoundRun& run, const Source& source, const Manifest& manifest, int64_t night) {
  const std::string text = fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}\n{}", run.path, source.findings.name, source.findings.identity,
      source.history != nullptr ? source.history->identity : "", manifest.settings, manifest.baseline_digest, night);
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
    for (StoredRun& run : stored->runs) {
      // A file that could not be read may be readable now, with no change to its size or times.
      if (run.summary.counts.error == 0) finished[run.fingerprint] = std::move(run);
    }
  }
  return finished;
}

// Completes the runs of `share` that have no rows yet. Returns the folder that has their rows.
std::string CompareIntoJournal(Sources all, const Manifest& manifest, const std::string& journal, Job& job,
                               std::vector<StoredRun>& share) {
  std::vector<StoredRun*> pending;
  Sources sources;
  for (StoredRun& run : share) {
    if (run.files[0]) continue;
    pending.push_back(&run);
    sources.push_back(std::move(all[run.number]));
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
  return folder;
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
  std::vector<FoundRun> found = FindRuns(spec.folders, spec.out);
  const Baseline* baseline = job.BaselineOrNull();
  if (found.empty() && (baseline == nullptr || baseline->runs.empty())) {
    Refuse("no runs: looked for dump_tensor*, verify* and case folders below {}", fmt::join(spec.folders, ", "));
  }
  const bool stamps_first = NeedsStampsFirst(spec, baseline, found);
  Sources sources(found.size());
  std::vector<uint64_t> executions(found.size());
  tbb::parallel_for(size_t{0}, found.size(), [&](size_t number) {
    if (stamps_first) StampRun(found[number]);
    if (!stamps_first && baseline != nullptr) SightRun(found[number]);
    sources[number] = MakeRunSource(found[number]);
    executions[number] = sources[number]->sighting.execution;
  });
  Manifest manifest{.settings = SettingsText(spec, settings),
                    .baseline_digest = baseline != nullptr ? baseline->digest : "",
                    .shard = shard,
                    .shards = shards,
                    .rule = settings.judging.rule,
                    .exit = settings.exit,
                    .rule_words = settings.rule_words,
                    .baseline = baseline != nullptr ? spec.baseline : ""};
  const int64_t night = job.Recall(sources).number.value_or(1);
  found.resize(sources.size());  // lost runs have no files
  std::vector<uint64_t> bytes(found.size());
  std::ranges::transform(found, bytes.begin(), [](const FoundRun& run) { return run.stamp.bytes; });
  const std::vector<size_t> shard_of = DealShards(bytes, shards);
  manifest.runs_of_shard = std::ranges::count(shard_of, shard);

  const std::string journal = JournalOf(spec.out);
  if (!spec.resume) RemoveJournal(journal);
  std::map<std::string, StoredRun> finished =
      spec.resume ? FinishedRunsIn(spec.out) : std::map<std::string, StoredRun>();
  std::vector<StoredRun> share;
  int64_t resumed = 0;
  for (size_t number = 0; number < found.size(); ++number) {
    if (shard_of[number] != shard) continue;
    const std::string fingerprint = FingerprintOf(found[number], *sources[number], manifest, night);
    auto stored = finished.extract(fingerprint);
    share.push_back(stored ? std::move(stored.mapped()) : StoredRun{{.fingerprint = fingerprint}});
    share.back().number = number;
    resumed += stored ? 1 : 0;
  }
  finished.clear();
  for (size_t number = 0; !stamps_first && number < executions.size(); ++number) {
    sources[number]->before_listing = [&, number](Source& source) {
      source.listings = StampRun(found[number]);
      if (found[number].kind == FoundRun::Kind::kPypto) source.sighting = found[number].sighting;
      executions[number] = source.sighting.execution;
      share[number].fingerprint = FingerprintOf(found[number], source, manifest, night);
    };
  }
  const std::string attempt = CompareIntoJournal(std::move(sources), manifest, journal, job, share);
  NoteInputs(std::span(found).first(executions.size()), executions, manifest);

  manifest.rule_warnings = settings.RuleWarnings(resumed == 0);
  std::vector<RunSummary> runs = Assemble(job.StagingFolder(), manifest, std::move(share), resumed == 0 ? attempt : "");
  Outcome outcome = job.Summarize(std::move(runs), resumed == 0 && shards == 1);
  outcome.timing.runs_resumed = resumed;
  const auto had_work = [](const RunSummary& run) { return !run.inputs.empty() || run.counts.error > 0; };
  if (shards > 1 && std::ranges::none_of(outcome.runs, had_work)) outcome.status = {};  // as with more shards than runs
  job.Publish(outcome);
  RemoveJournal(journal);
  RemoveOwnFolder(journal);
  return outcome;
}

}  // namespace dumpdiff
