#include "pipeline/sources/files/survey_loader.h"

#include <algorithm>

namespace dumpdiff {

std::shared_ptr<SurveyLoader::OpenFile> SurveyLoader::KeptOpen(uint32_t number) const {
  constexpr size_t kKeptOpen = 12;
  const std::scoped_lock lock(mutex_);
  const auto kept = std::find_if(open_.begin(), open_.end(), [&](const auto& file) { return file->number == number; });
  if (kept == open_.end()) {
    open_.emplace_front(std::make_shared<OpenFile>())->number = number;
  } else {
    open_.splice(open_.begin(), open_, kept);
  }
  if (open_.size() > kKeptOpen) open_.pop_back();
  return open_.front();
}

Result<SurveyedLoad> SurveyLoader::Load(size_t tensor) const {
  const SurveyedTensor& place = survey_.tensors[tensor];
  const SurveyedFile& file = survey_.files[place.file];
  if (!file.problem.empty()) return Fail("{}", file.problem);
  const std::shared_ptr<OpenFile> open = file.HoldsOne() ? std::make_shared<OpenFile>() : KeptOpen(place.file);
  std::call_once(open->opening, [&] { open->contents = OpenTensorFile(survey_.PathOf(file), options_); });
  if (!open->contents) return Forward(open->contents);
  const std::vector<TensorEntry>& entries = open->contents->tensors;
  if (entries.size() != std::max<size_t>(file.names.size(), 1) ||
      (!file.names.empty() && entries[place.entry].name != file.names[place.entry])) {
    return Fail("{}: the file was replaced or changed while it was read", survey_.PathOf(file));
  }
  const TensorEntry& entry = entries[place.entry];
  Result<Tensor> loaded = entry.load();
  if (!loaded) return Forward(loaded);
  const uint64_t bytes = file.HoldsOne() ? open->contents->bytes : loaded->view.Span().size();
  return SurveyedLoad{std::move(*loaded), entry.note, entry.lacks_shape, bytes};
}

}  // namespace dumpdiff
