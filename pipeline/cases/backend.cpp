#include "pipeline/cases/backend.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/cases/case_folder.h"
#include "pipeline/cases/case_inputs.h"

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
  if (quote != 0) throw std::runtime_error(fmt::format("--backend: a quote is left open in {}", command));
  return words;
}

// Other threads may hold locks at the fork, so this allocates nothing.
[[noreturn]] void BecomeBackend(char* const* arguments, int input, int log) {
  // A group of its own lets the time limit end its helpers too, but hides it from Ctrl-C; so it ends when we do.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (dup2(input, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) {
    execvp(arguments[0], arguments);
  }
  const std::string_view message = errno == ENOENT ? "the program was not found\n" : "the program cannot be run\n";
  [[maybe_unused]] const ssize_t written = write(log, message.data(), message.size());
  _exit(127);
}

// What went wrong, or nothing.
std::string AwaitBackend(pid_t child, double time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(time_limit);
  siginfo_t end{};
  // It is reaped only after its group is ended, so that the number cannot have gone to another process.
  while ((waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 || errno == EINTR) && end.si_pid == 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  if (end.si_pid == 0) return fmt::format("passed its time limit of {} s", time_limit);
  if (end.si_code != CLD_EXITED) return fmt::format("crashed with signal {}", end.si_status);
  return end.si_status == 0 ? "" : fmt::format("exited with status {}", end.si_status);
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
    throw std::runtime_error(
        fmt::format("--backend takes cpu=COMMAND, gpu=COMMAND or npu=COMMAND, not {}", definition));
  }
}

std::string Backend::Run(const std::string& folder) {
  const std::vector<std::string> outputs = {name_ + "_out", name_ + "_lse"};
  RemoveTensors(folder, outputs);
  const std::string log_path = JoinPath(folder, name_ + ".log");
  const Descriptor log(open(log_path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (log.Get() < 0) ThrowWriteError("write", log_path);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<std::string> words = words_;
  // An absolute path cannot be taken for an option.
  words.insert(words.end(), {CanonicalPath(folder), name_});
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(), [](std::string& word) { return word.data(); });

  std::string failure;
  {
    const std::lock_guard lock(turn_);
    const pid_t child = fork();
    if (child == 0) BecomeBackend(arguments.data(), nothing.Get(), log.Get());
    failure =
        child < 0 ? SystemFailure("could not be started", errno).value().message : AwaitBackend(child, time_limit_);
  }
  if (failure.empty()) {
    const Result<CaseFolder> written = CaseFolder::Open(folder, {}, {});
    if (written && written->Has(outputs[0])) return "";
    failure = "wrote no " + outputs[0];
  }
  // What it left behind must not pass a later check of the folder.
  RemoveTensors(folder, outputs);
  const std::string last_line = LastLineIn(log.Get());
  return fmt::format("the backend {} {}{}", name_, failure,
                     last_line.empty() ? "" : fmt::format("; {} ends with: {}", log_path, last_line));
}

}  // namespace dumpdiff
