#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "pipeline/nightly/run_store.h"
#include "pipeline/nightly/sweep.h"
#include "pipeline/report/baseline_file.h"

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

// Empty if the two are shards of one sweep.
std::string MismatchOf(const Manifest& a, const Manifest& b) {
  if (a.shards != b.shards) return fmt::format("one is a shard out of {}, the other out of {}", a.shards, b.shards);
  if (a.plan != b.plan) return "they found different runs, or runs with different files";
  if (a.settings != b.settings)
    return fmt::format("they were judged differently: '{}' and '{}'", a.settings, b.settings);
  if (a.baseline_digest != b.baseline_digest) return "they have different baselines";
  const auto policy = [](const ExitPolicy& exit) {
    return std::tie(exit.strict, exit.min_coverage, exit.only_new_failures);
  };
  return policy(a.exit) == policy(b.exit) ? "" : "they differ in --strict, --min-coverage or --fail-on";
}

// Throws with every problem at once.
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
  if (!problems.empty()) throw std::runtime_error(fmt::format("cannot merge: {}", fmt::join(problems, "; ")));
  return shards;
}

void RefuseOtherBaseline(const JobOptions& options, const Manifest& manifest) {
  if (options.baseline.empty() || (manifest.baseline.empty() && IsFirstNight(options.baseline, options.out))) return;
  const Result<Baseline> baseline = ReadBaseline(options.baseline);
  if (!baseline) throw std::runtime_error(baseline.error().message);
  if (baseline->digest == manifest.baseline_digest) return;
  throw std::runtime_error(fmt::format(
      "cannot merge: the shards were not compared with {}; give --baseline to each sweep --shard", options.baseline));
}

}  // namespace

Outcome MergeShards(const std::vector<std::string>& folders, JobOptions options) {
  std::vector<StoredSweep> shards = ReadAllShards(folders);
  Manifest manifest = shards.front().manifest;
  RefuseOtherBaseline(options, manifest);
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
  manifest.exit.strict |= options.exit.strict;
  manifest.exit.only_new_failures |= options.exit.only_new_failures;
  manifest.shard = 0;
  manifest.shards = 1;
  manifest.runs_of_shard = runs.size();

  options.command = "sweep";
  options.judge.rule = manifest.rule;
  options.exit = manifest.exit;
  options.rule_words = manifest.rule_words;
  options.baseline.clear();  // the rows are classed already
  options.conclude = [&](Outcome& outcome) {
    outcome.baseline = manifest.baseline;
    outcome.warnings = manifest.rule_warnings;
  };
  Job job(options);
  return job.Conclude(Assemble(job.StagingFolder(), manifest, std::move(runs)), manifest.vanished_runs);
}

}  // namespace dumpdiff
