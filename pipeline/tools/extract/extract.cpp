#include "pipeline/tools/extract/extract.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>

#include "formats/io/output_file.h"
#include "pipeline/job/job.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/sources/pypto/verify_source.h"

namespace dumpdiff {
namespace {

// An input may be to blame only in view of its producers, and those only in view of theirs.
constexpr int kDeepestContext = 2;

RunSummary Verified(const RunLayout& layout, const JudgeOptions& options, VerifyObserver* observer = nullptr) {
  StageClock clock;
  const Judge judge(options, clock);
  return RunFlow(MakeVerifySource(layout, observer), {judge, clock});
}

class CauseExtractor : public VerifyObserver {
 public:
  CauseExtractor(const RunLayout& layout, const JudgeOptions& options, std::string id, std::string folder)
      : layout_(layout), options_(options), id_(std::move(id)), folder_(std::move(folder)) {}

  void Traced(const DumpedRun& run, const Tracing& tracing) override {
    const auto cause = std::ranges::find(tracing.causes, id_, &Cause::id);
    if (cause == tracing.causes.end()) return;
    const std::vector<size_t>& witnesses = tracing.witnesses[cause - tracing.causes.begin()];
    const size_t root = witnesses.front();
    for (int depth = 0; depth <= kDeepestContext && !extract; ++depth) {
      std::set<size_t> dumps = DumpsAround(run, root, tracing.lineages[root].late_writer, depth);
      if (witnesses.size() > 1) dumps.merge(DumpsAround(run, witnesses.back(), kNobody, 0));
      std::filesystem::remove_all(folder_);
      WriteRunPart(run, layout_, dumps, root, folder_);
      const RunSummary part = Verified(OrRefuse(FindRunLayout({folder_})), options_);
      if (std::ranges::count(part.causes, id_, &Cause::id) == 0) continue;
      extract = {HeadlineOf(*cause), dumps.size()};
      for (const Cause& other : part.causes) {
        if (other.id != id_) extract->warnings.push_back("it also shows the cause " + other.id);
      }
    }
  }

  std::optional<Extract> extract;

 private:
  const RunLayout& layout_;
  const JudgeOptions& options_;
  std::string id_;
  std::string folder_;
};

// Removes the folder unless it was renamed.
struct DraftFolder {
  std::string path;

  ~DraftFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

Extract ExtractCause(const JobSpec& spec, const std::string& cause_id) {
  const JudgeOptions options = JobSettings::Of(spec).judging;
  const RunLayout layout = OrRefuse(FindRunLayout({spec.run, spec.dump_tensor_path, spec.verify_path, spec.profile}));
  if (PathExists(spec.out) && !(IsFolder(spec.out) && std::filesystem::is_empty(spec.out))) {
    Refuse("{} is not empty; name a new folder for the extract", spec.out);
  }
  const std::string out = CanonicalPath(spec.out);
  const DraftFolder draft{fmt::format("{}.part-{}", out, getpid())};
  CauseExtractor extractor(layout, options, cause_id, draft.path);
  const RunSummary whole = Verified(layout, options, &extractor);
  if (!extractor.extract && std::ranges::count(whole.causes, cause_id, &Cause::id) > 0) {
    Refuse("the cause {} does not show in a small part of the run; hand over all of it", cause_id);
  }
  if (!extractor.extract) {
    constexpr size_t kMostListed = 20;
    std::vector<std::string_view> ids;
    for (const Cause& cause : std::span(whole.causes).first(std::min(whole.causes.size(), kMostListed)))
      ids.emplace_back(cause.id);
    Refuse("the run has no cause {}; it has {}{}", cause_id, ids.empty() ? "none" : "", fmt::join(ids, ", "));
  }
  if (std::rename(draft.path.c_str(), out.c_str()) != 0) ThrowWriteError("write", spec.out);
  return *extractor.extract;
}

}  // namespace dumpdiff
