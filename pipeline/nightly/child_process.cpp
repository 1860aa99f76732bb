#include "pipeline/nightly/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "formats/io/descriptor.h"
#include "formats/text/strings.h"

namespace dumpdiff {

Result<std::string> OutputOf(std::vector<std::string> words) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemFailure("cannot run " + words[0], errno);
  const Descriptor from_child(ends[0]);
  pid_t child = 0;
  {
    const Descriptor to_parent(ends[1]);
    std::vector<char*> pointers(words.size() + 1, nullptr);
    std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, to_parent.Get(), stream);
    const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return SystemFailure("cannot run " + words[0], error);
  }
  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t got = 0;
       (got = read(from_child.Get(), buffer.data(), buffer.size())) != 0 && (got > 0 || errno == EINTR);) {
    output.append(buffer.data(), std::max<ssize_t>(got, 0));
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) return Fail("{} failed: {}", words[0], Trim(output));
  return output;
}

}  // namespace dumpdiff
