// Each fuzz target feeds any bytes to one parser or command. It may refuse them, but must not crash or break a promise.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace dumpdiff::fuzz {

using Target = std::function<void(std::string_view input)>;
using Targets = std::map<std::string, Target>;

Targets ParserTargets();
Targets CommandTargets();

inline Targets AllTargets() {
  Targets targets = ParserTargets();
  targets.merge(CommandTargets());
  return targets;
}

// Aborts, naming the promise, unless it is kept.
void Require(bool kept, const char* promise);

// Empties this process's scratch folder and returns its path.
std::string EmptyScratchFolder();

// Writes the files that `input` describes into the emptied scratch folder, and returns that. A file starts at a line
// "@@ relative/path". Text under a name that ends in .zst is compressed, so that the fuzzer works on the text.
std::string UnpackFiles(std::string_view input);

}  // namespace dumpdiff::fuzz
