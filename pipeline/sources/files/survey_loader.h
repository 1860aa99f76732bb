#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

struct SurveyedLoad {
  Tensor tensor;
  std::string note;
  bool lacks_shape = false;
  uint64_t bytes = 0;
};

// Loads the tensors of a survey from any thread. The last few files of many tensors stay open, so that their tables
// of contents are not read again for each.
class SurveyLoader {
 public:
  SurveyLoader(Survey survey, ReadOptions options) : survey_(std::move(survey)), options_(std::move(options)) {}

  const Survey& Surveyed() const { return survey_; }
  Result<SurveyedLoad> Load(size_t tensor) const;

 private:
  struct OpenFile {
    uint32_t number = 0;
    std::once_flag opening;
    Result<TensorFile> contents;
  };

  std::shared_ptr<OpenFile> KeptOpen(uint32_t number) const;

  Survey survey_;
  ReadOptions options_;
  mutable std::mutex mutex_;
  mutable std::list<std::shared_ptr<OpenFile>> open_;  // the latest first
};

}  // namespace dumpdiff
