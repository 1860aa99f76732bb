#include "formats/io/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "formats/io/descriptor.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// Other threads may hold locks at the fork, so this allocates nothing.
[[noreturn]] void BecomeProgram(char* const* arguments, bool own_group, int input, int output, int to_parent) {
  // A group of its own lets the time limit end its helpers too, but hides it from Ctrl-C; so it ends when we do.
  if (own_group && setpgid(0, 0) == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    execvp(arguments[0], arguments);
  }
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(to_parent, &error, sizeof error);
  _exit(127);
}

ProcessEnd AwaitProcess(pid_t child, std::optional<double> time_limit) {
  const auto start = std::chrono::steady_clock::now();
  siginfo_t end{};
  // The child is reaped only after its group is ended, so that its number cannot have gone to another process.
  while ((waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 || errno == EINTR) && end.si_pid == 0 &&
         (!time_limit || std::chrono::steady_clock::now() - start < std::chrono::duration<double>(*time_limit))) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (time_limit) {
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
  }
  waitpid(child, nullptr, 0);
  if (end.si_pid == 0) return {.timed_out = time_limit.has_value()};
  return end.si_code == CLD_EXITED ? ProcessEnd{.status = end.si_status} : ProcessEnd{.signal = end.si_status};
}

}  // namespace

ProcessEnd RunProcess(std::vector<std::string> words, int output, std::optional<double> time_limit) {
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(), [](std::string& word) { return word.data(); });
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return {errno};
  const Descriptor from_child(ends[0]);
  const Descriptor to_parent(ends[1]);
  const pid_t child = fork();
  if (child < 0) return {errno};
  if (child == 0) BecomeProgram(arguments.data(), time_limit.has_value(), nothing.Get(), output, to_parent.Get());
  ProcessEnd end = AwaitProcess(child, time_limit);
  if (read(from_child.Get(), &end.start_error, sizeof end.start_error) <= 0) end.start_error = 0;
  return end;
}

Result<std::string> OutputOf(const std::vector<std::string>& words) {
  const Descriptor file(memfd_create("output", MFD_CLOEXEC));
  const ProcessEnd end = file.Get() < 0 ? ProcessEnd{errno} : RunProcess(words, file.Get());
  if (end.start_error != 0) return SystemFailure("cannot run " + words[0], end.start_error);
  std::string output(std::max<off_t>(lseek(file.Get(), 0, SEEK_END), 0), '\0');
  output.resize(std::max<ssize_t>(pread(file.Get(), output.data(), output.size(), 0), 0));
  if (!end.Succeeded()) return Fail("{} failed: {}", words[0], Trim(output));
  return output;
}

}  // namespace dumpdiff
