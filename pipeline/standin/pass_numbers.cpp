#include "pipeline/standin/pass_numbers.h"

#include <chrono>

#include "formats/io/directory.h"
#include "formats/text/strings.h"

namespace dumpdiff {

std::optional<NumberedPass> ParsePassFolder(std::string_view folder) {
  if (TakeUntil('_', folder) != "Pass") return std::nullopt;
  const std::optional<int64_t> number = ParseInteger(TakeUntil('_', folder));
  if (!number || folder.empty()) return std::nullopt;
  return NumberedPass{*number, std::string(folder)};
}

std::map<std::string, int64_t> PassNumbersBeside(const std::string& verify_folder) {
  std::map<std::string, int64_t> numbers;
  if (verify_folder.empty()) return numbers;
  const std::string graphs = JoinPath(ParentPath(verify_folder), "computation_graph");
  for (const std::string& strategy : SubfolderNames(graphs)) {
    if (!strategy.starts_with("Strategy_")) continue;
    for (const std::string& folder : SubfolderNames(JoinPath(graphs, strategy))) {
      if (const std::optional<NumberedPass> pass = ParsePassFolder(folder)) numbers[pass->name] = pass->number;
    }
  }
  return numbers;
}

int64_t UnixMicroseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace dumpdiff
