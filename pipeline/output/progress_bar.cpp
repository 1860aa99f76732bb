#include "pipeline/output/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "formats/text/strings.h"

namespace dumpdiff {

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1B[K", stderr);
}

void ProgressBar::Show(const Progress& progress) {
  constexpr size_t kWidth = 30;
  if (!enabled_) return;
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ && now - last_drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = true;
  last_drawn_ = now;
  const bool by_runs = progress.runs > 1 || progress.items == 0;
  const size_t done = by_runs ? progress.runs_done : progress.items_done;
  const size_t all = std::max<size_t>(by_runs ? progress.runs : progress.items, 1);
  const std::string line = fmt::format("\r[{:{}}] {:3}%  {} of {} {}\x1B[K", std::string(kWidth * done / all, '#'),
                                       kWidth, 100 * done / all, Grouped(static_cast<int64_t>(done)),
                                       Grouped(static_cast<int64_t>(all)), by_runs ? progress.unit : "tensors");
  std::fputs(line.c_str(), stderr);
}

}  // namespace dumpdiff
