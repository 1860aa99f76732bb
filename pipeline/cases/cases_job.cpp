#include "pipeline/cases/cases_job.h"

#include <cstdio>
#include <deque>
#include <stdexcept>

#include "formats/io/output_file.h"
#include "pipeline/cases/backend.h"
#include "pipeline/cases/case_inputs.h"
#include "pipeline/cases/case_list.h"
#include "pipeline/cases/case_text.h"
#include "pipeline/cases/failure_text.h"

namespace dumpdiff {
namespace {

void CheckRequest(const CasesRequest& request) {
  if (!request.backends.empty() && request.case_files.empty()) {
    throw std::runtime_error("--backend needs --case_files, because existing case folders are never changed");
  }
  for (const std::string& dump : {request.options.gpu_dump, request.options.npu_dump}) {
    if (!dump.empty() && !PathExists(dump)) throw std::runtime_error(dump + ": there is no such file");
  }
}

std::deque<Backend> MakeBackends(const CasesRequest& request) {
  std::deque<Backend> backends;
  for (const std::string& definition : request.backends) {
    const std::string& name = backends.emplace_back(definition, request.backend_timeout).Name();
    if (std::count_if(backends.begin(), backends.end(), [&](const Backend& one) { return one.Name() == name; }) > 1) {
      throw std::runtime_error(fmt::format("--backend names {} twice", name));
    }
  }
  return backends;
}

Result<std::string> ProduceCase(const std::string& folder, const std::string& parameters,
                                std::deque<Backend>& backends) {
  if (Status written = WriteCaseInputs(folder, parameters); !written) return Forward(written);
  std::string failures;
  for (Backend& backend : backends) {
    if (const std::string failure = backend.Run(folder); !failure.empty()) {
      failures += (failures.empty() ? "" : "; ") + failure;
    }
  }
  return failures;
}

// An earlier job's file must not pass for this one's.
void SaveAnalyses(const std::string& out_folder, const std::string& text) {
  const std::string path = JoinPath(out_folder, "fail_analysis.txt");
  if (!text.empty()) return ReplaceFile(path, text);
  const Result<std::string> start = ReadFileStart(Directory(), path, kAnalysisHeading.size());
  if (start && *start == kAnalysisHeading) std::remove(path.c_str());
}

// Prints each case's report as it arrives, and the tables.
class CasePrinter {
 public:
  CasePrinter(size_t total, int interval, bool quiet) : total_(total), interval_(interval), quiet_(quiet) {}

  void Add(CaseReport report) {
    Print(std::exchange(report.details, {}) + report.analysis);
    analyses_ += std::exchange(report.analysis, {});
    reports_.push_back(std::move(report));
    const bool is_due = interval_ > 0 && reports_.size() % interval_ == 0;
    if (is_due || reports_.size() == total_) Print(CaseTable(reports_, total_));
  }

  const std::string& Analyses() const { return analyses_; }

 private:
  void Print(const std::string& text) const {
    if (quiet_) return;
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
  }

  size_t total_;
  int interval_;
  bool quiet_;
  std::vector<CaseReport> reports_;
  std::string analyses_;
};

}  // namespace

int RunCases(const CasesRequest& request, JobOptions job) {
  CheckRequest(request);
  std::deque<Backend> backends = MakeBackends(request);
  Result<std::vector<ListedCase>> cases =
      request.case_files.empty() ? FindCaseFolders(request.dump_dir) : ExpandCaseFiles(request.case_files);
  if (!cases) throw std::runtime_error(cases.error().message);
  const std::string example = cases->front().name;
  const std::vector<std::string> unknown_ids = SelectCases(request.ids, *cases);
  if (cases->empty()) throw std::runtime_error("--case_id selects no case; one that there is: " + example);

  CasePrinter printer(cases->size(), request.report_interval, job.quiet);
  ThreeWayLog log;
  std::vector<std::unique_ptr<Source>> sources;
  for (const ListedCase& one : *cases) {
    const std::string folder = one.name == "." ? request.dump_dir : JoinPath(request.dump_dir, one.name);
    CaseOptions options = request.options;
    options.log = &log;
    options.report = [&printer](CaseReport report) { printer.Add(std::move(report)); };
    if (!one.parameters.empty())
      options.produce = [&, folder] { return ProduceCase(folder, one.parameters, backends); };
    sources.push_back(MakeCaseSource(folder, one.name, std::move(options)));
  }
  job.conclude = [&](Outcome& outcome) {
    log.AddTo(outcome);
    for (const std::string& id : unknown_ids)
      outcome.warnings.push_back(fmt::format("--case_id: no case is named {}", id));
    SaveAnalyses(job.out, printer.Analyses());
  };
  return Announce(RunJob(std::move(sources), job), job);
}

}  // namespace dumpdiff
