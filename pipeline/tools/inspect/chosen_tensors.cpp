#include "pipeline/tools/inspect/inspect.h"

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/sources/files/survey_loader.h"

namespace dumpdiff {
namespace {

Result<TensorFile> OpenFolderOfTensors(const std::string& path, const ReadOptions& options) {
  Result<std::vector<Survey>> surveys = SurveyRoots({&path, 1}, options);
  if (!surveys) return Forward(surveys);
  const auto loader = std::make_shared<const SurveyLoader>(std::move(surveys->front()), options);
  const Survey& survey = loader->Surveyed();
  if (survey.tensors.empty()) return Fail("{}: it holds no tensor files", path);
  TensorFile folder{.format = "folder"};
  for (const std::string& warning : survey.warnings) folder.header.emplace_back("warning", warning);
  for (size_t i = 0; i < survey.tensors.size(); ++i) {
    const auto load = [loader, i] {
      return loader->Load(i).map([](SurveyedLoad loaded) { return std::move(loaded.tensor); });
    };
    folder.tensors.push_back({survey.tensors[i].name, load});
  }
  return folder;
}

}  // namespace

Result<TensorFile> OpenChosenTensors(const std::string& path, const ReadOptions& options,
                                     const std::vector<std::string>& globs) {
  Result<TensorFile> file = IsFolder(path) ? OpenFolderOfTensors(path, options) : OpenTensorFile(path, options);
  if (!file || globs.empty()) return file;
  const std::string example = file->tensors.front().name;
  std::erase_if(file->tensors, [&](const TensorEntry& entry) {
    return std::none_of(globs.begin(), globs.end(),
                        [&](const std::string& glob) { return MatchesGlob(glob, entry.name); });
  });
  if (file->tensors.empty()) return Fail("{}: --only matches none of its tensors; the first is '{}'", path, example);
  return file;
}

}  // namespace dumpdiff
