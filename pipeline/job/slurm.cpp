#include "pipeline/job/sweep.h"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <thread>
#include <tuple>

#include <unistd.h>

#include "formats/io/child_process.h"
#include "formats/io/input_file.h"
#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/job/options.h"
#include "pipeline/job/run_search.h"
#include "pipeline/output/baseline_file.h"
#include "pipeline/output/progress_bar.h"

namespace dumpdiff {
namespace {

constexpr size_t kLongestLog = size_t{1} << 20;

class SlurmJobs {
 public:
  explicit SlurmJobs(const JobSpec& spec)
      : spec_(spec), shards_(spec.slurm), folder_(JoinPath(spec.out, kSlurmFolderName)) {}

  // A shard that never starts must not leave an earlier night's results to the merge.
  void MarkShardsUnfinished() const {
    for (size_t shard = 0; shard < shards_; ++shard) CreateFolder(JournalOf(ShardFolder(shard)));
    std::filesystem::remove(File("merge.status"));
  }

  void Submit() {
    const std::string program = ShellQuoted(std::filesystem::read_symlink("/proc/self/exe").string());
    const std::string shard = ShellQuoted(File("shard-")) + "\"$SLURM_ARRAY_TASK_ID\"";
    std::vector<std::string> merge = {"merge", "--out=" + spec_.out};
    if (spec_.quiet) merge.emplace_back("--quiet");
    merge.emplace_back("--");
    for (size_t number = 0; number < shards_; ++number) merge.push_back(ShardFolder(number));
    array_ =
        SubmitScript("shard", {fmt::format("--array=0-{}", shards_ - 1)},
                     fmt::format("exec {0} sweep --shard \"$SLURM_ARRAY_TASK_ID\"/{1} --out={2} {3} >{2}.log 2>&1\n",
                                 program, shards_, shard, ShellLine(ShardWords())));
    try {
      merge_ =
          SubmitScript("merge", {"--dependency=afterany:" + array_},
                       fmt::format("{0} {1} >{2}.log 2>{2}.err\nstatus=$?\necho $status >{2}.status\nexit $status\n",
                                   program, ShellLine(merge), ShellQuoted(File("merge"))));
    } catch (const std::runtime_error&) {
      std::ignore = OutputOf(OnCluster({"scancel", array_}));
      throw;
    }
    if (spec_.quiet) return;
    fmt::print("Submitted {} shards as job {} and their merge as job {}. They go on if this command ends.\n", shards_,
               array_, merge_);
    std::fflush(stdout);
  }

  void Wait() const {
    using std::chrono::milliseconds;
    ProgressBar bar(!spec_.quiet);
    size_t announced = 0;
    auto last_answer = std::chrono::steady_clock::now();
    for (milliseconds pause(200); !MergeStatus(); pause = std::min(pause * 5 / 4, milliseconds(10000))) {
      std::this_thread::sleep_for(pause);
      const Result<std::string> queue = OutputOf(QueueWords());
      if (queue) last_answer = std::chrono::steady_clock::now();
      // squeue fails for a job that it has forgotten, but also while the controller restarts.
      const bool forgotten = !queue && (queue.error().message.find("Invalid job id") != std::string::npos ||
                                        std::chrono::steady_clock::now() - last_answer > std::chrono::minutes(10));
      const size_t done = ShardsDone();
      bar.Show({.runs_done = done, .runs = shards_, .unit = "shards"});
      if (!spec_.quiet && !bar.Enabled() && done > std::exchange(announced, done)) {
        fmt::print("{} of {} shards done\n", done, shards_);
        std::fflush(stdout);
      }
      if (forgotten || (queue && !ListsMerge(*queue))) return;
    }
  }

  int Report() const {
    // An NFS client remembers for up to 60 s that a file is absent. Listing the folder may make it ask again.
    constexpr int kSecondsForTheStatus = 75;
    for (int second = 0; second < kSecondsForTheStatus && !MergeStatus(); ++second) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      SubfolderNames(folder_);
    }
    const std::optional<int64_t> status = MergeStatus();
    if (!status) Refuse("the merge, job {}, did not finish; run again with --resume", merge_);
    if (!spec_.json)
      std::fputs(ReadFileStart(Directory(), File("merge.log"), kLongestLog).value_or("").c_str(), stdout);
    std::fflush(stdout);
    std::fputs(ReadFileStart(Directory(), File("merge.err"), kLongestLog).value_or("").c_str(), stderr);
    for (size_t shard = 0; shard < shards_; ++shard) {
      if (!PathExists(JournalOf(ShardFolder(shard)))) continue;
      const std::string log = ReadFileStart(Directory(), ShardFolder(shard) + ".log", 1000).value_or("");
      if (!log.empty())
        std::fputs((Printable(fmt::format("dumpdiff: shard {} said: {}", shard, Trim(log))) + '\n').c_str(), stderr);
    }
    return static_cast<int>(std::min<int64_t>(*status, kExitTrouble));
  }

 private:
  std::string File(std::string_view name) const { return JoinPath(folder_, name); }
  std::string ShardFolder(size_t shard) const { return File(fmt::format("shard-{}", shard)); }

  std::vector<std::string> ShardWords() const {
    std::vector<std::string_view> except = {"--slurm", "--sbatch", "--out", "--quiet", "--json"};
    if (!spec_.baseline.empty() && IsFirstNight(spec_.baseline, spec_.out)) except.emplace_back("--baseline");
    return WordsOf(spec_, AllArguments, except);
  }

  // A job's id means something only on the cluster that gave it.
  std::vector<std::string> OnCluster(std::vector<std::string> words) const {
    if (!cluster_.empty()) words.insert(words.begin() + 1, "--clusters=" + cluster_);
    return words;
  }

  // The SQUEUE_* variables filter even what --jobs names, which would make a waiting job look finished.
  std::vector<std::string> QueueWords() const {
    std::vector<std::string> words = {"env"};
    for (char** variable = environ; *variable != nullptr; ++variable) {
      std::string_view text = *variable;
      if (text.starts_with("SQUEUE_")) words.insert(words.end(), {"-u", std::string(TakeUntil('=', text))});
    }
    for (std::string& word : OnCluster({"squeue", "--noheader", "--format=%i", "--jobs=" + merge_}))
      words.push_back(std::move(word));
    return words;
  }

  // With --clusters, squeue prints the cluster's name even if it lists no job.
  bool ListsMerge(std::string_view queue) const {
    while (!queue.empty()) {
      if (Trim(TakeUntil('\n', queue)) == merge_) return true;
    }
    return false;
  }

  size_t ShardsDone() const {
    size_t done = 0;
    for (size_t shard = 0; shard < shards_; ++shard) done += PathExists(JournalOf(ShardFolder(shard))) ? 0 : 1;
    return done;
  }

  std::optional<int64_t> MergeStatus() const {
    return ParseInteger(Trim(ReadFileStart(Directory(), File("merge.status"), 16).value_or("")));
  }

  // Writes and submits a script, and returns the job's id.
  std::string SubmitScript(const std::string& name, const std::vector<std::string>& own_options,
                           const std::string& commands) {
    const std::string script = CanonicalPath(File(name + ".sh"));
    std::filesystem::remove(File(name + ".log"));
    WriteFile(script, fmt::format("#!/bin/sh\ncd {} || exit 2\n{}", ShellQuoted(CanonicalPath(".")), commands));
    std::vector<std::string> words = {"sbatch", "--parsable", "--job-name=dumpdiff-" + name, "--output=/dev/null"};
    words.insert(words.end(), spec_.sbatch.begin(), spec_.sbatch.end());
    words.insert(words.end(), own_options.begin(), own_options.end());
    if (!cluster_.empty()) words.push_back("--clusters=" + cluster_);  // the last one counts
    words.push_back(script);
    const std::string answer = OrRefuse(OutputOf(words));
    // Its last line is "<id>" or "<id>;<cluster>".
    std::string_view last = Trim(answer);
    last.remove_prefix(last.rfind('\n') + 1);
    const std::string_view id = TakeUntil(';', last);
    if (!ParseUnsigned(id)) Refuse("sbatch gave no job id: {}", answer);
    cluster_ = last;
    return std::string(id);
  }

  const JobSpec& spec_;
  size_t shards_;
  std::string folder_;
  std::string cluster_;  // empty for the local one
  std::string array_;
  std::string merge_;
};

}  // namespace

int SweepOnSlurm(const JobSpec& spec) {
  if (!spec.shard.empty()) Refuse("--slurm makes the shards itself; leave out --shard");
  RequireRoots(spec.folders);
  const FolderLock lock(spec.out, kSweepLockName);
  static_cast<void>(ResultFolder(spec.out));  // refuses now what the merge would refuse later
  SlurmJobs jobs(spec);
  jobs.MarkShardsUnfinished();
  jobs.Submit();
  jobs.Wait();
  return jobs.Report();
}

}  // namespace dumpdiff
