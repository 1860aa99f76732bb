// Where the time goes, summed over threads.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace dumpdiff {

enum class Stage : uint8_t {
  kList,
  kListInParts,
  kSortNames,
  kParseIndex,
  kLinkIndex,
  kProfile,
  kRead,
  kCompare,
  kMerge,
  kExplain,
  kOrder,
  kFinishRun,
  kTrace,
  kFormat,
  kCompress,
  kWrite,
  kReport,
};

struct StageInfo {
  Stage stage;
  std::string_view name;
  bool serial;  // one thread at a time for each run, although other stages may go on beside it
  Stage parallel_part = stage;
};

inline constexpr std::array<StageInfo, 17> kStages = {{
    {Stage::kList, "list", true, Stage::kListInParts},
    {Stage::kListInParts, "list_in_parts", false},
    {Stage::kSortNames, "sort_names", false},
    {Stage::kParseIndex, "parse_index", false},
    {Stage::kLinkIndex, "link_index", true, Stage::kParseIndex},
    {Stage::kProfile, "profile", true},
    {Stage::kRead, "read", false},
    {Stage::kCompare, "compare", false},
    {Stage::kMerge, "merge", false},
    {Stage::kExplain, "explain", false},
    {Stage::kOrder, "order", true},
    {Stage::kFinishRun, "finish_run", true, Stage::kTrace},
    {Stage::kTrace, "trace", false},
    {Stage::kFormat, "format", false},
    {Stage::kCompress, "compress", false},
    {Stage::kWrite, "write", true},
    {Stage::kReport, "report", true},
}};

class StageClock {
 public:
  // Charges its lifetime to a stage, less the time of the scopes inside it on the same thread.
  class Scope {
   public:
    Scope(StageClock& clock, Stage stage) : clock_(clock), stage_(stage) {
      if (clock_.enabled_) Begin();
    }
    ~Scope() {
      if (clock_.enabled_) End();
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    // Of this thread; null if nothing is timed.
    static const Scope* Innermost();
    // For a task of a parallel loop within `whole`, on any thread.
    static std::optional<Scope> ParallelPartOf(const Scope* whole);

   private:
    void Begin();
    void End();

    StageClock& clock_;
    Stage stage_;
    Scope* outer_ = nullptr;
    std::chrono::steady_clock::time_point start_;
    std::chrono::nanoseconds inner_{0};
  };

  // Unless it is enabled it times nothing, because the shared counters would slow many cores down.
  explicit StageClock(bool enabled = false) : enabled_(enabled) {}

  bool Enabled() const { return enabled_; }
  double Seconds(Stage stage) const;

 private:
  bool enabled_;
  std::array<std::atomic<int64_t>, kStages.size()> nanoseconds_{};
};

}  // namespace dumpdiff
