#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pipeline/job/sweep.h"
#include "pipeline/output/baseline_file.h"
#include "pipeline/output/run_store.h"

namespace dumpdiff {
namespace {

Result<StoredSweep> ReadShard(const std::string& folder) {
  if (PathExists(JournalOf(folder))) return Fail("{} is not finished; run its sweep again with --resume", folder);
  Result<StoredSweep> shard = ReadStoredSweep(folder);
  if (!shard) return Forward(fmt::format("{} is not the --out folder of a sweep", folder), shard);
  if (!shard->damage.empty()) return Fail("{}: {}", folder, shard->damage);
  if (shard->runs.size() != shard->manifest.runs_of_shard || shard->manifest.shard >= shard->manifest.shards) {
    return Fail("{}: {} is damaged: it has {} of {} runs", folder, kRunsFileName, shard->runs.size(),
                shard->manifest.runs_of_shard);
  }
  return shard;
}

// How two manifests differ, in words; empty if they are of one sweep.
std::string MismatchOf(const Manifest& a, const Manifest& b) {
  if (a.shards != b.shards) return fmt::format("one is a shard out of {}, the other out of {}", a.shards, b.shards);
  if (a.plan != b.plan || a.executions != b.executions) {
    return fmt::format("they found different runs, or runs with different files{}",
                       a.newest_input.empty() || b.newest_input.empty() || a.newest_input == b.newest_input
                           ? ""
                           : fmt::format("; the {} is from before the inputs were written again",
                                         a.newest_input < b.newest_input ? "first" : "second"));
  }
  if (a.settings != b.settings)
    return fmt::format("they were judged differently: '{}' and '{}'", a.settings, b.settings);
  if (a.baseline_digest != b.baseline_digest) return "they have different baselines";
  const auto policy = [](const ExitPolicy& exit) {
    return std::tie(exit.strict, exit.min_coverage, exit.only_new_failures);
  };
  return policy(a.exit) == policy(b.exit) ? "" : "they differ in --strict, --min-coverage or --fail-on";
}

// Reads the shards, and refuses them with all their problems in one message.
std::vector<StoredSweep> ReadAllShards(const std::vector<std::string>& folders) {
  constexpr size_t kMostMissingNamed = 20;
  std::vector<StoredSweep> shards;
  std::map<size_t, std::string> folder_of_shard;
  std::vector<std::string> problems;
  for (const std::string& folder : folders) {
    Result<StoredSweep> shard = ReadShard(folder);
    if (!shard) {
      problems.push_back(shard.error().message);
      continue;
    }
    const Manifest& manifest = shard->manifest;
    const std::string mismatch = shards.empty() ? "" : MismatchOf(shards.front().manifest, manifest);
    if (!mismatch.empty()) {
      problems.push_back(fmt::format("{} and {} are mismatched: {}", folder_of_shard[shards.front().manifest.shard],
                                     folder, mismatch));
    } else if (const auto [entry, added] = folder_of_shard.try_emplace(manifest.shard, folder); !added) {
      problems.push_back(
          fmt::format("shard {}/{} is repeated: {} and {}", manifest.shard, manifest.shards, entry->second, folder));
    } else {
      shards.push_back(std::move(*shard));
    }
  }
  const size_t wanted = shards.empty() ? 0 : shards.front().manifest.shards;
  for (size_t shard = 0, named = 0; shard < wanted && named < kMostMissingNamed; ++shard) {
    if (folder_of_shard.contains(shard)) continue;
    problems.push_back(fmt::format("shard {}/{} is missing", shard, wanted));
    ++named;
  }
  if (!problems.empty()) Refuse("cannot merge: {}", fmt::join(problems, "; "));
  return shards;
}

void RefuseOtherBaseline(const JobSpec& spec, const Manifest& manifest) {
  if (spec.baseline.empty() || (manifest.baseline.empty() && IsFirstNight(spec.baseline, spec.out))) return;
  if (OrRefuse(ReadBaseline(spec.baseline)).digest == manifest.baseline_digest) return;
  Refuse("cannot merge: the shards were not compared with {}; give --baseline to each sweep --shard", spec.baseline);
}

}  // namespace

Outcome MergeShards(JobSpec spec) {
  std::vector<StoredSweep> shards = ReadAllShards(spec.folders);
  Manifest manifest = shards.front().manifest;
  RefuseOtherBaseline(spec, manifest);
  manifest.vanished_runs = {};
  std::vector<StoredRun> runs;
  for (StoredSweep& shard : shards) {
    manifest.vanished_runs.Add(shard.manifest.vanished_runs);
    std::erase_if(manifest.rule_warnings, [&, &others = shard.manifest.rule_warnings](const std::string& warning) {
      return std::find(others.begin(), others.end(), warning) == others.end();
    });
    std::move(shard.runs.begin(), shard.runs.end(), std::back_inserter(runs));
  }
  std::sort(runs.begin(), runs.end(), [](const StoredRun& a, const StoredRun& b) { return a.number < b.number; });
  manifest.exit.strict |= spec.strict;
  manifest.exit.only_new_failures |= spec.fail_on == "new";
  manifest.shard = 0;
  manifest.shards = 1;
  manifest.runs_of_shard = runs.size();

  spec.kind = JobKind::kSweep;
  spec.baseline.clear();  // the rows are classed already
  Job job(spec, {{manifest.rule}, manifest.exit, manifest.rule_words});
  const bool has_history =
      std::ranges::all_of(runs, [](const StoredRun& run) { return run.ranges.size() > kHistoryFile; });
  Outcome outcome = job.Summarize(Assemble(job.StagingFolder(), manifest, std::move(runs)));
  outcome.changes.Add(manifest.vanished_runs);
  outcome.warnings = manifest.rule_warnings;
  if (!manifest.baseline.empty()) NameBaseline(manifest.baseline, outcome);
  job.Publish(outcome, has_history);
  return outcome;
}

}  // namespace dumpdiff
