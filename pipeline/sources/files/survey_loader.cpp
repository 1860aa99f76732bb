#include "pipeline/sources/files/survey_loader.h"

#include <algorithm>

namespace dumpdiff {

uint64_t TypicalTensorBytes(const Survey& survey) {
  const SurveyedFile& file = survey.files[survey.tensors[survey.tensors.size() / 2].file];
  return Directory().SizeOf(survey.PathOf(file)).value_or(0) / std::max<size_t>(file.names.size(), 1);
}

Result<SurveyedLoad> SurveyLoader::Load(const SurveyedTensor& place) const {
  const SurveyedFile& file = survey_.files[place.file];
  if (!file.problem.empty()) return Fail("{}", file.problem);
  const auto open = [&] {
    constexpr size_t kMostFilesResident = 8;
    ReadOptions options = options_;
    if (!file.HoldsOne() && open_.Size() > kMostFilesResident)
      options.io = {std::min(options.io.read_limit, size_t{8} << 10), 0};
    return OpenTensorFile(survey_.PathOf(file), options);
  };
  const auto opened =
      file.HoldsOne() ? std::make_shared<const Result<TensorFile>>(open()) : open_.Get(place.file, open);
  if (!file.HoldsOne() && ++loads_[place.file] == file.names.size()) open_.Forget(place.file);
  if (!*opened) return Forward(*opened);
  const std::vector<TensorEntry>& entries = (*opened)->tensors;
  if (entries.size() != std::max<size_t>(file.names.size(), 1) ||
      (!file.names.empty() && entries[place.entry].name != file.names[place.entry])) {
    return Fail("{}: the file was replaced or changed while it was read", survey_.PathOf(file));
  }
  const TensorEntry& entry = entries[place.entry];
  Result<Tensor> loaded = entry.load();
  if (!loaded) return Forward(loaded);
  const uint64_t bytes = file.HoldsOne() ? (*opened)->bytes : loaded->view.Span().size();
  std::optional<ElementType> precision = entry.recorded ? entry.recorded->type : std::nullopt;
  if (precision && EpsilonOf(*precision) <= EpsilonOf(loaded->view.type)) precision.reset();
  if (loaded->numbers == Numbers::kDecimal) precision = ElementType::kFloat32;
  return SurveyedLoad{std::move(*loaded), entry.note, entry.lacks_shape, bytes, precision};
}

}  // namespace dumpdiff
