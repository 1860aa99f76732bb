#include "formats/tensor_files/appended_saves.h"

namespace dumpdiff {

bool IsPadding(Bytes rest) {
  return AsText(rest).find_first_not_of(std::string_view(" \r\n\0", 4)) == std::string_view::npos;
}

bool AppendedSaves::Add(Result<TensorFile> save) {
  tensors_ += save ? std::max<size_t>(save->tensors.size(), 1) : 1;
  return saves_.emplace_back(std::move(save)).has_value() && tensors_ <= kMaxTensorsInFile;
}

Result<TensorFile> AppendedSaves::Joined() && {
  if (tensors_ > kMaxTensorsInFile) return Fail("it is past the limit of {} tensors", kMaxTensorsInFile);
  if (saves_.size() == 1) return std::move(saves_.front());
  TensorFile all{.header = {{"saves", std::to_string(saves_.size())}}};
  for (size_t number = 0; number < saves_.size(); ++number) {
    Result<TensorFile>& save = saves_[number];
    if (!save) {
      all.tensors.push_back(ReadyEntry(std::to_string(number), Forward(save)));
      continue;
    }
    all.format = save->format;
    for (TensorEntry& entry : save->tensors) {
      entry.name = fmt::format("{}{}{}", number, entry.name.empty() ? "" : ".", entry.name);
      all.tensors.push_back(std::move(entry));
    }
  }
  return all;
}

}  // namespace dumpdiff
