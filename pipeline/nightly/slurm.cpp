#include "pipeline/nightly/slurm.h"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "formats/io/input_file.h"
#include "formats/text/strings.h"
#include "pipeline/nightly/child_process.h"
#include "pipeline/nightly/sweep.h"
#include "pipeline/report/progress_bar.h"

namespace dumpdiff {
namespace {

constexpr size_t kLongestLog = size_t{1} << 20;

class SlurmJobs {
 public:
  explicit SlurmJobs(const SlurmSweep& sweep) : sweep_(sweep), folder_(JoinPath(sweep.out, ".dumpdiff-slurm")) {}

  // A shard that never starts must not leave an earlier night's results to the merge.
  void MarkShardsUnfinished() const {
    for (size_t shard = 0; shard < sweep_.shards; ++shard) CreateFolder(JournalOf(ShardFolder(shard)));
    std::filesystem::remove(File("merge.status"));
  }

  void Submit() {
    const std::string program = ShellQuoted(std::filesystem::read_symlink("/proc/self/exe").string());
    const std::string shard = ShellQuoted(File("shard-")) + "\"$SLURM_ARRAY_TASK_ID\"";
    std::vector<std::string> merge = {"merge", "--out=" + sweep_.out};
    if (sweep_.quiet) merge.emplace_back("--quiet");
    merge.emplace_back("--");
    for (size_t number = 0; number < sweep_.shards; ++number) merge.push_back(ShardFolder(number));
    array_ =
        SubmitScript("shard", {fmt::format("--array=0-{}", sweep_.shards - 1)},
                     fmt::format("exec {0} sweep --shard \"$SLURM_ARRAY_TASK_ID\"/{1} --out={2} {3} >{2}.log 2>&1\n",
                                 program, sweep_.shards, shard, ShellLine(sweep_.sweep_words)));
    try {
      merge_ =
          SubmitScript("merge", {"--dependency=afterany:" + array_},
                       fmt::format("{0} {1} >{2}.log 2>{2}.err\nstatus=$?\necho $status >{2}.status\nexit $status\n",
                                   program, ShellLine(merge), ShellQuoted(File("merge"))));
    } catch (const std::runtime_error&) {
      std::ignore = OutputOf({"scancel", array_});
      throw;
    }
    if (sweep_.quiet) return;
    fmt::print("Submitted {} shards as job {} and their merge as job {}. They go on if this command ends.\n",
               sweep_.shards, array_, merge_);
    std::fflush(stdout);
  }

  void Wait() const {
    using std::chrono::milliseconds;
    ProgressBar bar(!sweep_.quiet);
    size_t announced = 0;
    auto last_answer = std::chrono::steady_clock::now();
    for (milliseconds pause(200); !MergeStatus(); pause = std::min(pause * 5 / 4, milliseconds(10000))) {
      std::this_thread::sleep_for(pause);
      const Result<std::string> queue = OutputOf({"squeue", "--noheader", "--format=%i", "--jobs=" + merge_});
      if (queue) last_answer = std::chrono::steady_clock::now();
      // squeue fails for a job that it has forgotten, but also while the controller restarts.
      const bool forgotten = !queue && (queue.error().message.find("Invalid job id") != std::string::npos ||
                                        std::chrono::steady_clock::now() - last_answer > std::chrono::minutes(10));
      const size_t done = ShardsDone();
      bar.Show({.runs_done = done, .runs = sweep_.shards, .unit = "shards"});
      if (!sweep_.quiet && !bar.Enabled() && done > std::exchange(announced, done)) {
        fmt::print("{} of {} shards done\n", done, sweep_.shards);
        std::fflush(stdout);
      }
      if (forgotten || (queue && Trim(*queue).empty())) return;
    }
  }

  int Report() const {
    // A network file system may take a while to show the file.
    for (int second = 0; second < 60 && !MergeStatus() && PathExists(File("merge.log")); ++second) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    const std::optional<int64_t> status = MergeStatus();
    if (!status)
      throw std::runtime_error(fmt::format("the merge, job {}, did not finish; run again with --resume", merge_));
    std::fputs(ReadFileStart(Directory(), File("merge.log"), kLongestLog).value_or("").c_str(), stdout);
    std::fflush(stdout);
    std::fputs(ReadFileStart(Directory(), File("merge.err"), kLongestLog).value_or("").c_str(), stderr);
    for (size_t shard = 0; shard < sweep_.shards; ++shard) {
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

  size_t ShardsDone() const {
    size_t done = 0;
    for (size_t shard = 0; shard < sweep_.shards; ++shard) done += PathExists(JournalOf(ShardFolder(shard))) ? 0 : 1;
    return done;
  }

  std::optional<int64_t> MergeStatus() const {
    return ParseInteger(Trim(ReadFileStart(Directory(), File("merge.status"), 16).value_or("")));
  }

  // Returns the job's id.
  std::string SubmitScript(const std::string& name, const std::vector<std::string>& own_options,
                           const std::string& commands) const {
    const std::string script = CanonicalPath(File(name + ".sh"));
    std::filesystem::remove(File(name + ".log"));
    WriteFile(script, fmt::format("#!/bin/sh\ncd {} || exit 2\n{}", ShellQuoted(CanonicalPath(".")), commands));
    std::vector<std::string> words = {"sbatch", "--parsable", "--job-name=dumpdiff-" + name, "--output=/dev/null"};
    words.insert(words.end(), sweep_.sbatch_options.begin(), sweep_.sbatch_options.end());
    words.insert(words.end(), own_options.begin(), own_options.end());
    words.push_back(script);
    const Result<std::string> answer = OutputOf(words);
    if (!answer) throw std::runtime_error(answer.error().message);
    // Its last line is "<id>" or "<id>;<cluster>".
    std::string_view last = Trim(*answer);
    last.remove_prefix(last.rfind('\n') + 1);
    const std::string_view id = TakeUntil(';', last);
    if (!ParseUnsigned(id)) throw std::runtime_error(fmt::format("sbatch gave no job id: {}", *answer));
    return std::string(id);
  }

  const SlurmSweep& sweep_;
  std::string folder_;
  std::string array_;
  std::string merge_;
};

}  // namespace

int SweepOnSlurm(const SlurmSweep& sweep) {
  const FolderLock lock(sweep.out, kSweepLockName);
  static_cast<void>(ResultFolder(sweep.out));  // refuses now what the merge would refuse later
  SlurmJobs jobs(sweep);
  jobs.MarkShardsUnfinished();
  jobs.Submit();
  jobs.Wait();
  return jobs.Report();
}

}  // namespace dumpdiff
