#pragma once

#include <atomic>

#include "formats/io/recently_used.h"
#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

struct SurveyedLoad {
  Tensor tensor;
  std::string note;
  bool lacks_shape = false;
  uint64_t bytes = 0;
  std::optional<ElementType> precision;  // where the file has it in a wider type
};

// A guess, from one file of a survey that has tensors.
uint64_t TypicalTensorBytes(const Survey& survey);

// Loads the tensors of a survey from any thread. A file of many tensors stays open until each has been loaded, so that
// its table of contents is read only once.
class SurveyLoader {
 public:
  SurveyLoader(Survey survey, ReadOptions options)
      : survey_(std::move(survey)), options_(std::move(options)), loads_(survey_.files.size()) {}

  const Survey& Surveyed() const { return survey_; }
  Result<SurveyedLoad> Load(size_t tensor) const { return Load(survey_.tensors[tensor]); }
  Result<SurveyedLoad> Load(const SurveyedTensor& place) const;

 private:
  Survey survey_;
  ReadOptions options_;
  mutable RecentlyUsed<uint32_t, Result<TensorFile>> open_{4096};
  mutable std::vector<std::atomic<uint32_t>> loads_;  // by file
};

}  // namespace dumpdiff
