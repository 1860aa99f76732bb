// What `diff` makes of recordings once their pairs are measured: the verdicts of `growth`, the dataflow, and the words.
#pragma once

#include "pipeline/engine/source.h"
#include "pipeline/judge/growth.h"

namespace dumpdiff {

class RecordingReview {
 public:
  // What only the files know.
  struct Lookups {
    std::function<std::string(size_t item)> name;
    std::function<std::string(size_t item, const std::string& call)> source_line;  // empty if it is not known
  };

  RecordingReview(std::vector<Recording> recordings, size_t items, bool by_growth, Lookups lookups);

  bool Holds(size_t item) const { return is_recorded_[item]; }
  // From any thread.
  void Note(const Row& row, const Comparison* comparison, bool is_missing);
  Review Conclude(Findings& findings);
  void Describe(Tracing& tracing, Findings& findings) const;
  // The item of the first wrong tensor.
  std::optional<size_t> FirstWrong() const { return first_wrong_; }

 private:
  struct Origin {
    const Recording* recording;
    size_t blamed;        // call
    size_t call;          // whose tensor it is
    std::string between;  // in words, if it arose outside the recorded calls
    std::string reason;
    bool is_first_input = false;
  };
  using Origins = std::map<size_t, Origin>;  // by item

  bool IsWrong(size_t item, std::span<const GrowthVerdict> growth) const;
  // With `growth`, by its verdicts.
  void AddToFlow(const Recording& recording, std::span<const GrowthVerdict> growth, Dataflow& flow,
                 Origins& origins) const;
  std::string WhatGrowthFinds();
  std::vector<ErrorPoint> ErrorCurve(const Tracing& tracing) const;

  std::vector<Recording> recordings_;
  bool by_growth_;
  Lookups lookups_;
  std::vector<bool> is_recorded_;  // by item, like the next
  std::vector<MeasuredTensor> tensors_;
  std::optional<size_t> first_wrong_;
  Origins origins_;
};

}  // namespace dumpdiff
