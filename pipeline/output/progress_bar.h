#pragma once

#include <chrono>

#include "pipeline/model/row_sink.h"

namespace dumpdiff {

// One line on standard error, if that is a terminal. It is wiped at the end.
class ProgressBar : public RowSink {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar() override;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  bool Enabled() const { return enabled_; }
  void Show(const Progress& progress) override;

 private:
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace dumpdiff
