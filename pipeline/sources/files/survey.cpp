#include "pipeline/sources/files/survey.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

#include <algorithm>
#include <unordered_set>

#include "formats/tensor_files/cann_dump.h"
#include "formats/tensor_files/distributed_checkpoint.h"
#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/msprobe_dump.h"
#include "formats/tensor_files/shard_index.h"
#include "formats/text/strings.h"
#include "pipeline/sources/files/cann_folders.h"
#include "pipeline/sources/files/file_walk.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kUnreadable = "unreadable";

std::string FolderPart(const std::string& relative) { return relative.substr(0, relative.rfind('/') + 1); }

std::shared_ptr<const RecorderFacts> RecorderFactsOf(const TensorFile& file) {
  constexpr std::string_view kBeforeCall = "dumpdiff.source.";
  RecorderFacts facts;
  for (const auto& [key, value] : file.header) {
    if (key == "dumpdiff.ranks") facts.ranks = ParseUnsigned(value).value_or(1);
    if (key.starts_with(kBeforeCall)) facts.source_lines.emplace(key.substr(kBeforeCall.size()), value);
  }
  if (file.format != "msprobe" && facts.ranks == 0) return nullptr;
  for (const TensorEntry& entry : file.tensors) facts.items.push_back(entry.recorded);
  return std::make_shared<RecorderFacts>(std::move(facts));
}

void ReadTableOfContents(const std::string& path, ReadOptions options, SurveyedFile& file) {
  options.io = {.read_limit = size_t{32} << 10, .resident_limit = 0};  // the data is not needed yet
  Result<TensorFile> opened = OpenTensorFile(path, options);
  if (!opened) {
    file.problem = std::move(opened.error().message);
    if (file.format.empty()) file.format = kUnreadable;
    return;
  }
  file.format = opened->format;
  file.parts = std::move(opened->parts);
  file.recorder = RecorderFactsOf(*opened);
  for (TensorEntry& entry : opened->tensors) file.names.push_back(std::move(entry.name));
}

void Examine(const std::string& path, const ReadOptions& options, SurveyedFile& file) {
  const Result<std::string> start = ReadFileStart(Directory(), path, FileStart::kBytes);
  if (!start) {
    file.problem = start.error().message;
    if (start.error().not_found && PathExists(path)) file.problem = path + ": a dangling link";
    file.format = kUnreadable;
    return;
  }
  const TensorFormat* format = FormatOf({file.Name(), *start});
  if (format == nullptr) return;
  file.format = format->name;
  if (!format->holds_one_unnamed) ReadTableOfContents(path, options, file);
  // Spreadsheets and source archives are ZIP files too.
  const bool is_other_archive = file.format == "zip" && file.problem.ends_with("holds no tensors");
  if (is_other_archive && WithoutTensorExtension(path) == path) file = {file.relative};
}

bool IsIndexName(std::string_view name) {
  return IsMsprobeIndexName(name) || name == kCheckpointIndexName || name.ends_with(kShardIndexEnding);
}

// An index answers for other files of its folder.
void ExamineAll(const ReadOptions& options, Survey& survey) {
  const auto examine_if = [&](bool is_index) {
    tbb::parallel_for(size_t{0}, survey.files.size(), [&](size_t i) {
      SurveyedFile& file = survey.files[i];
      if (!file.problem.empty() || IsIndexName(BaseName(file.relative)) != is_index) return;
      Examine(survey.PathOf(file), options, file);
    });
  };
  examine_if(true);
  std::unordered_set<std::string> answered;
  for (const SurveyedFile& file : survey.files) {
    for (const std::string& part : file.parts) {
      if (!IsIndexName(part) && IsPlainFileName(part)) answered.insert(FolderPart(file.relative) + part);
    }
    if (file.format != "msprobe") continue;
    const std::string folder = FolderPart(file.relative);
    answered.insert({folder + "stack.json", folder + "construct.json"});
    if (file.problem.empty()) answered.insert(fmt::format("{}{}/", folder, kMsprobeDataFolder));
  }
  if (!answered.empty()) {
    std::erase_if(survey.files, [&](const SurveyedFile& file) {
      return answered.contains(file.relative) || answered.contains(FolderPart(file.relative));
    });
  }
  examine_if(false);
}

// The file's part of its tensors' names, without what changes from run to run: process ids, task ids and times.
std::string StemOf(const SurveyedFile& file) {
  const std::string folders = FolderPart(file.relative);
  std::string stem;
  for (std::string_view rest = folders; !rest.empty();) {
    const std::string_view folder = TakeUntil('/', rest);
    const bool is_process = file.format == "msprobe" && folder.starts_with("proc") && ParseUnsigned(folder.substr(4));
    const std::string kept = is_process              ? "proc"
                             : file.format == "cann" ? WithoutCannTime(folder)
                                                     : std::string(folder);
    if (folder != kMsprobeDataFolder && !kept.empty()) stem = JoinPath(stem, kept);
  }
  const std::string name = file.Name();
  if (name.empty() || name == kCheckpointIndexName || (file.format == "msprobe" && IsMsprobeIndexName(name)))
    return stem;
  const std::optional<CannDumpName> dump = file.format == "cann" ? ParseCannDumpName(name) : std::nullopt;
  if (dump && dump->thread) return JoinPath(stem, fmt::format("{}.thread{}", dump->operation, *dump->thread));
  return JoinPath(stem, dump ? dump->operation : WithoutTensorExtension(name));
}

// port.rank0.safetensors and its like, for port.safetensors.
std::vector<WalkedFile> RankFilesFor(const std::string& path) {
  const std::string name = BaseName(path);
  const std::string_view extension = ExtensionOf(name);
  const std::string glob =
      GlobEscaped(name.substr(0, name.size() - extension.size())) + ".rank*[0-9]" + GlobEscaped(extension);
  std::vector<WalkedFile> files;
  const Status ignored = Directory(ParentPath(path)).List([&](std::string_view other, bool is_folder) {
    if (!is_folder && MatchesGlob(glob, std::string(other))) files.push_back({std::string(other)});
  });
  return files;
}

Result<Survey> SurveyFiles(const std::string& root, const ReadOptions& options, const std::string& skipped) {
  Survey survey{root};
  std::vector<WalkedFile> walked;
  if (IsFolder(root)) {
    walked = FilesBelow(root, skipped, survey.warnings);
  } else if (!PathExists(root) && !PathExists(root + std::string(kShardIndexEnding))) {
    walked = RankFilesFor(root);
    if (walked.empty()) return tl::unexpected(Error{root + ": there is no such file or folder", true});
    survey.root = ParentPath(root);
    survey.left_out_of_stems = walked.front().relative.substr(0, walked.front().relative.rfind("rank"));
  } else {
    ReadTableOfContents(root, options, survey.files.emplace_back());
    return survey;
  }
  tbb::parallel_sort(walked,
                     [](const WalkedFile& a, const WalkedFile& b) { return NaturallyBefore(a.relative, b.relative); });
  survey.files.reserve(walked.size());
  for (WalkedFile& file : walked) {
    const std::string_view format = file.problem.empty() ? "" : kUnreadable;
    survey.files.push_back(
        {.relative = std::move(file.relative), .problem = std::move(file.problem), .format = format});
  }
  RestoreCannNames(survey);
  ExamineAll(options, survey);
  OrderCannDumps(survey.files);
  return survey;
}

// A file that is not recognised is a damaged tensor file if another side has a sound one under its name.
void SettleUnrecognised(const ReadOptions& options, std::vector<Survey>& surveys) {
  std::unordered_set<std::string> unrecognised;
  std::unordered_set<std::string> damaged;
  for (const bool collecting : {true, false}) {
    for (const Survey& survey : surveys) {
      for (const SurveyedFile& file : survey.files) {
        if (collecting && file.format.empty()) unrecognised.insert(file.relative);
        if (!collecting && !file.format.empty() && unrecognised.contains(file.relative)) damaged.insert(file.relative);
      }
    }
  }
  for (Survey& survey : surveys) {
    std::string example;
    for (SurveyedFile& file : survey.files) {
      if (file.format.empty() && damaged.contains(file.relative))
        ReadTableOfContents(survey.PathOf(file), options, file);
      if (file.format.empty() && example.empty()) example = file.relative;
    }
    const size_t ignored = std::erase_if(survey.files, [](const SurveyedFile& file) { return file.format.empty(); });
    if (ignored == 0) continue;
    survey.warnings.push_back(fmt::format("{}: ignored {} {} not known to hold tensors, such as {}", survey.root,
                                          ignored, ignored == 1 ? "file" : "files", example));
  }
}

// Where a side has both a.npy and a.pt, the extension is part of the name on every side.
void AssignStems(std::vector<Survey>& surveys) {
  std::unordered_set<std::string> ambiguous;
  const auto has_own_stem = [](const SurveyedFile& file) { return file.format != "cann" && file.format != "msprobe"; };
  for (Survey& survey : surveys) {
    std::unordered_set<std::string_view> seen(survey.files.size());
    for (SurveyedFile& file : survey.files) {
      file.stem = StemOf(file).substr(survey.left_out_of_stems.size());
      if (has_own_stem(file) && !seen.insert(file.stem).second) ambiguous.insert(file.stem);
    }
  }
  for (Survey& survey : surveys) {
    for (SurveyedFile& file : survey.files) {
      if (has_own_stem(file) && ambiguous.contains(file.stem)) file.stem = file.relative;
    }
  }
}

void NameTensors(Survey& survey) {
  for (uint32_t number = 0; number < survey.files.size(); ++number) {
    const SurveyedFile& file = survey.files[number];
    for (uint32_t entry = 0; entry < std::max<size_t>(file.names.size(), 1); ++entry) {
      const bool named = entry < file.names.size() && !file.names[entry].empty();
      std::string name = named ? JoinPath(file.stem, file.names[entry]) : file.stem;
      if (name.empty()) name = WithoutTensorExtension(BaseName(survey.PathOf(file)));
      survey.tensors.push_back({std::move(name), number, entry});
    }
    survey.in_recording_order |=
        file.format == "msprobe" || file.format == "cann" || BaseName(survey.PathOf(file)).starts_with("execution_");
  }
}

}  // namespace

std::string Survey::PathOf(const SurveyedFile& file) const {
  return file.relative.empty() ? root : JoinPath(root, file.relative);
}

std::shared_ptr<const RecordedItem> Survey::ItemOf(const SurveyedTensor& tensor) const {
  const RecorderFacts* facts = files[tensor.file].recorder.get();
  return facts != nullptr ? facts->items[tensor.entry] : nullptr;
}

Result<std::vector<Survey>> SurveyRoots(std::span<const std::string> roots, const ReadOptions& options,
                                        const std::string& skipped) {
  std::vector<Survey> surveys;
  for (const std::string& root : roots) {
    Result<Survey> survey = SurveyFiles(root, options, skipped);
    if (!survey) return Forward(survey);
    surveys.push_back(std::move(*survey));
  }
  SettleUnrecognised(options, surveys);
  AssignStems(surveys);
  for (Survey& survey : surveys) NameTensors(survey);
  return surveys;
}

}  // namespace dumpdiff
