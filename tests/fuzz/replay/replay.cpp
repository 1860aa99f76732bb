// Gives each file FINDS/<target>/<name> to its target again. It needs no libFuzzer, so every build can run it.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "tests/fuzz/targets.h"

int main(int argc, char** argv) try {
  const dumpdiff::fuzz::Targets targets = dumpdiff::fuzz::AllTargets();
  dumpdiff::fuzz::Require(argc == 2, "the only argument is the folder of finds");
  int replayed = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (!entry.is_regular_file()) continue;
    std::cerr << entry.path() << '\n';
    std::vector<char> input(entry.file_size());
    std::ifstream(entry.path()).read(input.data(), std::ssize(input));
    targets.at(entry.path().parent_path().filename())({input.data(), input.size()});
    ++replayed;
  }
  return replayed > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
