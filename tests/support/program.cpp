#include "tests/support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

namespace dumpdiff::testing {

std::string DumpdiffPath() { return DUMPDIFF_PROGRAM; }

constexpr int kSanitizerStatus = 99;  // as scripts/sanitize.sh sets it

Finished RunProgram(const std::vector<std::string>& arguments, const std::string& working_folder) {
  const TempDir streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addchdir_np(&actions, working_folder.c_str());
  std::vector<std::string> copies = arguments;
  std::vector<char*> pointers(copies.size() + 1, nullptr);
  std::transform(copies.begin(), copies.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);
  int status = 0;
  waitpid(child, &status, 0);
  Finished finished = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadWholeFile(streams / "out"),
                       ReadWholeFile(streams / "err")};
  // A test that ignores the status must not hide what a sanitizer found.
  if (finished.status == kSanitizerStatus) throw std::runtime_error(finished.err);
  return finished;
}

CsvTable Invocation::Results() const { return ReadCsv(out_folder + "/results.csv.zst"); }
CsvTable Invocation::Mismatches() const { return ReadCsv(out_folder + "/mismatches.csv.zst"); }

std::string Invocation::Summary(const std::string& pointer) const {
  const auto summary = nlohmann::json::parse(ReadWholeFile(out_folder + "/summary.json"));
  const nlohmann::json& value = summary.at(nlohmann::json::json_pointer(pointer));
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Invocation Dumpdiff(const TempDir& folder, std::vector<std::string> arguments) {
  const auto flag = std::find(arguments.begin(), arguments.end(), "--out");
  const std::string out = arguments.end() - flag > 1 ? flag[1] : "dumpdiff-out";
  arguments.insert(arguments.begin(), DumpdiffPath());
  return {RunProgram(arguments, folder.Path()), std::filesystem::path(folder.Path()) / out};
}

}  // namespace dumpdiff::testing
