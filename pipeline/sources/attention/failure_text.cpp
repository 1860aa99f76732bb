#include "pipeline/sources/attention/failure_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kGroupsRanked = 10;
constexpr size_t kBatchesOpened = 3;
constexpr size_t kRunsListed = 8;
constexpr int64_t kChunksInSequence = 16;

constexpr std::array<std::string_view, 4> kPatternTexts = {"whole row wrong",
                                                           "long runs, pointing at tile or block edges",
                                                           "scattered, pointing at accumulated rounding", "mixed"};

std::string RankingText(std::string_view title, std::string_view axis, const std::vector<FailureGroup>& groups,
                        size_t limit) {
  std::string text = fmt::format("{}\n  {:>8} {:>10} {:>10} {:>9} {:>12} {:>12}\n", title, axis, "failures", "elements",
                                 "ratio", "max error", "mean failing");
  for (size_t i = 0; i < std::min(groups.size(), limit); ++i) {
    const FailureGroup& group = groups[i];
    const double mean = group.failing_error_sum / static_cast<double>(std::max<int64_t>(group.failures, 1));
    text += fmt::format("  {:8} {:10} {:10} {:8.2f}% {:12.6f} {:12.6f}\n", group.index, group.failures, group.elements,
                        100 * group.Ratio(), group.max_error, mean);
  }
  return text;
}

std::string KeyLengthsText(std::vector<FailureGroup> batches, const std::vector<int64_t>& used_keys) {
  if (used_keys.empty()) return "";
  std::sort(batches.begin(), batches.end(), [](const auto& a, const auto& b) { return a.index < b.index; });
  std::string text = fmt::format("By used keys\n  {:>8} {:>10} {:>9}\n", "batch", "seqused_kv", "ratio");
  for (const FailureGroup& batch : batches) {
    const std::string length = batch.index < std::ssize(used_keys) ? std::to_string(used_keys[batch.index]) : "N/A";
    const std::string_view flag = batch.Ratio() > 0.03 ? "  severe" : batch.Ratio() > 0.01 ? "  elevated" : "";
    text += fmt::format("  {:8} {:>10} {:8.2f}%{}\n", batch.index, length, 100 * batch.Ratio(), flag);
  }
  return text;
}

std::string WorstRowText(const FailureMap& map, int64_t batch) {
  const WorstRow row = map.WorstRowOf(batch);
  int64_t longest = 0;
  std::string runs;
  for (size_t i = 0; i < row.runs.size(); ++i) {
    const FailureRun& run = row.runs[i];
    longest = std::max(longest, run.Length());
    if (i < kRunsListed) runs += fmt::format(" [{}:{}]({})", run.first, run.last, run.Length());
  }
  std::string text = fmt::format(
      "Worst row of batch {}, head {}, position {}: {}\n  {} of {} fail along D; runs {}, longest {}, mean {:.1f}:{}\n"
      "  this head by position:",
      batch, row.head, row.position, kPatternTexts.at(static_cast<size_t>(row.pattern)), row.failures, map.RowSize(),
      row.runs.size(), longest, static_cast<double>(row.failures) / static_cast<double>(row.runs.size()), runs);
  const int64_t step = std::max<int64_t>(1, map.Sequences()[batch].length / kChunksInSequence);
  size_t listed = 0;
  for (const FailureGroup& chunk : map.Chunks(batch, row.head, step)) {
    text += fmt::format("{} [{}:{}] {:.1f}%", listed++ % 8 == 0 ? "\n   " : "", chunk.index,
                        chunk.index + chunk.elements / map.RowSize() - 1, 100 * chunk.Ratio());
  }
  return text + '\n';
}

}  // namespace

std::string WorstPlaceText(const FailureMap& map) {
  const std::vector<Panel> panels = map.WorstPanels();
  const auto failing =
      std::count_if(panels.begin(), panels.end(), [](const Panel& one) { return one.totals.failures > 0; });
  if (failing == 0) return "";
  return fmt::format("{} of {} heads have failures; the worst is batch {}, head {} ({:.1f}% of its elements)", failing,
                     panels.size(), panels[0].batch, panels[0].head, 100 * panels[0].totals.Ratio());
}

std::string FailureText(const std::string& case_name, const Shape& shape, Layout layout, const std::string& misfit,
                        const FailureMap& map, const std::vector<int64_t>& used_keys) {
  const std::vector<FailureGroup> batches = map.WorstBatches();
  FailureGroup all;
  for (const FailureGroup& batch : batches) all.Add(batch);
  std::string text =
      fmt::format("{}{}\nShape {} as {}: {} / {} elements fail ({:.4f}%)\n", kAnalysisHeading, Printable(case_name),
                  ShapeText(shape), NameOf(layout), all.failures, all.elements, 100 * all.Ratio());
  if (!misfit.empty()) return text + fmt::format("No more can be said: {}\n\n", misfit);
  if (all.failures == 0) return text + '\n';
  text += WorstPlaceText(map) + '\n';
  text += RankingText("By batch", "batch", batches, batches.size());
  text += RankingText("Worst heads", "head", map.WorstHeads(), layout == Layout::kTnd ? SIZE_MAX : kGroupsRanked);
  text += RankingText("Worst positions", "position", map.WorstPositions(), kGroupsRanked);
  text += KeyLengthsText(batches, used_keys);
  for (size_t i = 0; i < std::min(batches.size(), kBatchesOpened) && batches[i].failures > 0; ++i) {
    text += WorstRowText(map, batches[i].index);
  }
  return text + '\n';
}

}  // namespace dumpdiff
