#include "pipeline/sources/attention/backend.h"

#include <fcntl.h>

#include <algorithm>

#include "formats/io/child_process.h"
#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_folder.h"

namespace dumpdiff {
namespace {

std::vector<std::string> SplitWords(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < command.size(); ++i) {
    const char letter = command[i];
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = i + 1 < command.size() ? command[i + 1] : '\0';
    if (letter == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      words.back() += command[++i];
    } else if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) Refuse("--backend: a quote is left open in {}", command);
  return words;
}

// How the process failed, in words; empty if it succeeded.
std::string FailureOf(const ProcessEnd& end, double time_limit) {
  if (end.timed_out) return fmt::format("passed its time limit of {} s", time_limit);
  if (end.signal != 0) return fmt::format("crashed with signal {}", end.signal);
  if (end.status != 0) return fmt::format("exited with status {}", end.status);
  return end.start_error == 0 ? "" : SystemFailure("could not be started", end.start_error).value().message;
}

std::string LastLineIn(int log) {
  std::string tail(300, '\0');
  const off_t start = std::max<off_t>(lseek(log, 0, SEEK_END) - static_cast<off_t>(tail.size()), 0);
  tail.resize(std::max<ssize_t>(pread(log, tail.data(), tail.size(), start), 0));
  tail.erase(tail.find_last_not_of(" \r\n") + 1);
  return tail.substr(tail.rfind('\n') + 1);
}

}  // namespace

Backend::Backend(std::string_view definition, double time_limit) : time_limit_(time_limit) {
  std::string_view command = definition;
  name_ = TakeUntil('=', command);
  words_ = SplitWords(command);
  if ((name_ != "cpu" && name_ != "gpu" && name_ != "npu") || words_.empty()) {
    Refuse("--backend takes cpu=COMMAND, gpu=COMMAND or npu=COMMAND, not {}", definition);
  }
}

std::string Backend::Run(const std::string& folder) {
  const std::vector<std::string> outputs = {name_ + "_out", name_ + "_lse"};
  RemoveTensors(folder, outputs);
  const std::string log_path = JoinPath(folder, name_ + ".log");
  const Descriptor log(open(log_path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (log.Get() < 0) ThrowWriteError("write", log_path);
  std::vector<std::string> words = words_;
  // An absolute path cannot be taken for an option.
  words.insert(words.end(), {CanonicalPath(folder), name_});
  std::unique_lock lock(turn_);
  const ProcessEnd end = RunProcess(std::move(words), log.Get(), time_limit_);
  lock.unlock();
  if (end.start_error != 0)
    WriteFile(log_path, end.start_error == ENOENT ? "the program was not found\n" : "the program cannot be run\n");
  std::string failure = FailureOf(end, time_limit_);
  if (failure.empty()) {
    const Result<CaseFolder> written = CaseFolder::Open(folder, {}, {});
    if (written && written->Has(outputs[0])) return "";
    failure = "wrote no " + outputs[0];
  }
  // Outputs of a failed backend must not pass a later check of the folder.
  RemoveTensors(folder, outputs);
  const std::string last_line = LastLineIn(log.Get());
  return fmt::format("the backend {} {}{}", name_, failure,
                     last_line.empty() ? "" : fmt::format("; {} ends with: {}", log_path, last_line));
}

std::optional<Obstacle> ProduceCase(const std::string& folder, const std::string& parameters, Backends& backends) {
  if (Status written = WriteCaseInputs(folder, parameters); !written)
    return Obstacle{ObstacleKind::kDamaged, written.error().message};
  std::string failures;
  for (Backend& backend : backends) {
    if (const std::string failure = backend.Run(folder); !failure.empty())
      failures += (failures.empty() ? "" : "; ") + failure;
  }
  return failures.empty() ? std::nullopt : std::optional(Obstacle{ObstacleKind::kNotProduced, failures});
}

}  // namespace dumpdiff
