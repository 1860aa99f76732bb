#include "pipeline/job/cases.h"

#include <algorithm>
#include <cstdio>

#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_list.h"
#include "pipeline/sources/attention/case_source.h"
#include "pipeline/sources/attention/failure_text.h"

namespace dumpdiff {
namespace {

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (std::string_view list : lists) {
    if (list.ends_with('/')) items.emplace_back(std::exchange(list, {}));  // a folder's name may have commas
    while (!list.empty()) {
      if (const std::string_view item = Trim(TakeUntil(',', list)); !item.empty()) items.emplace_back(item);
    }
  }
  return items;
}

CaseOptions CaseOptionsOf(const JobSpec& spec) {
  if (!spec.case_files.empty() && !(spec.dtype.empty() && spec.layout.empty())) {
    Refuse("with --case_files, state Dtype and layout_q in the files instead of --dtype and --layout");
  }
  CaseOptions options{.on_its_own = true,
                      .three_way = spec.three_way || !spec.level.empty(),
                      .level = ParseLevel(spec.level),
                      .dtype = ParseElementType(spec.dtype),
                      .layout = ParseLayout(spec.layout),
                      .gpu_dump = spec.gpu_dump,
                      .npu_dump = spec.npu_dump,
                      .recompute_golden = spec.recompute_golden,
                      .verbose_diff = spec.verbose_diff,
                      .fail_analysis = spec.fail_analysis};
  if (spec.visualize) options.viz_dir = spec.viz_dir.empty() ? "." : spec.viz_dir;
  if (!spec.dtype.empty() && !(options.dtype && IsFloat(*options.dtype))) {
    Refuse("--dtype takes a float type such as fp16, bf16 or fp32, not {}", spec.dtype);
  }
  if (!spec.layout.empty() && (!options.layout || IsPaged(*options.layout))) {
    Refuse("--layout takes BNSD, BSND, BSH, SBH or TND, not {}", spec.layout);
  }
  if (!spec.backends.empty() && SplitAtCommas(spec.case_files).empty()) {
    Refuse("--backend needs --case_files, because existing case folders are never changed");
  }
  for (const std::string& dump : {spec.gpu_dump, spec.npu_dump}) {
    if (!dump.empty() && !PathExists(dump)) Refuse("{}: there is no such file", dump);
  }
  return options;
}

std::shared_ptr<Backends> BackendsOf(const JobSpec& spec) {
  auto backends = std::make_shared<Backends>();
  for (const std::string& definition : spec.backends) {
    const std::string& name = backends->emplace_back(definition, spec.backend_timeout).Name();
    if (std::ranges::count(*backends, name, &Backend::Name) > 1) Refuse("--backend names {} twice", name);
  }
  return backends;
}

}  // namespace

Sources CaseSourcesOf(const JobSpec& spec, std::vector<std::string>& warnings) {
  CaseOptions options = CaseOptionsOf(spec);
  options.backends = BackendsOf(spec);
  const std::vector<std::string> files = SplitAtCommas(spec.case_files);
  std::vector<ListedCase> cases = OrRefuse(files.empty() ? FindCaseFolders(spec.dump_dir) : ExpandCaseFiles(files));
  const std::string example = cases.front().name;
  for (const std::string& id : SelectCases(SplitAtCommas(spec.case_ids), cases))
    warnings.push_back("--case_id: no case is named " + id);
  if (cases.empty()) Refuse("--case_id selects no case; one that there is: {}", example);
  Sources sources;
  for (const ListedCase& one : cases) {
    options.parameters = one.parameters;
    sources.push_back(
        MakeCaseSource(one.name == "." ? spec.dump_dir : JoinPath(spec.dump_dir, one.name), one.name, options));
  }
  return sources;
}

void SaveFailureAnalyses(const std::string& out, const std::vector<RunSummary>& runs) {
  std::string text;
  for (const RunSummary& run : runs) text += run.case_report.analysis;
  const std::string path = JoinPath(out, "fail_analysis.txt");
  if (!text.empty()) return ReplaceFile(path, text);
  const Result<std::string> start = ReadFileStart(Directory(), path, kAnalysisHeading.size());
  if (start && *start == kAnalysisHeading) std::remove(path.c_str());
}

}  // namespace dumpdiff
