#include "pipeline/sources/files/cann_folders.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "formats/tensor_files/cann_dump.h"

namespace dumpdiff {

void RestoreCannNames(Survey& survey) {
  std::map<std::string, std::string> real_names;
  std::unordered_set<std::string> mappings;
  for (const SurveyedFile& file : survey.files) {
    if (!file.relative.ends_with(kCannMappingName) || BaseName(file.relative) != kCannMappingName) continue;
    const auto names = ParseFile(survey.PathOf(file), ParseCannMapping);
    if (!names || names->empty()) continue;
    mappings.insert(file.relative);
    for (const auto& [digits, name] : *names)
      real_names.emplace(file.relative.substr(0, file.relative.size() - kCannMappingName.size()) + digits, name);
  }
  if (mappings.empty()) return;
  std::erase_if(survey.files, [&](const SurveyedFile& file) { return mappings.contains(file.relative); });
  for (SurveyedFile& file : survey.files) {
    const auto found = real_names.find(file.relative);
    if (found == real_names.end()) continue;
    file.real_name = found->second;
    real_names.erase(found);
  }
  if (real_names.empty()) return;
  survey.warnings.push_back(fmt::format("{}: {} of the files that {} names are absent, such as {}", survey.root,
                                        real_names.size(), kCannMappingName, real_names.begin()->first));
}

void OrderCannDumps(std::vector<SurveyedFile>& files) {
  std::vector<size_t> places;
  std::vector<std::pair<uint64_t, SurveyedFile>> dumps;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string name = files[i].format == "cann" ? files[i].Name() : "";
    if (const std::optional<CannDumpName> parsed = ParseCannDumpName(name)) {
      places.push_back(i);
      dumps.emplace_back(parsed->time_stamp, std::move(files[i]));
    }
  }
  std::stable_sort(dumps.begin(), dumps.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (size_t i = 0; i < places.size(); ++i) files[places[i]] = std::move(dumps[i].second);
}

}  // namespace dumpdiff
