#include "formats/io/directory.h"
#include "formats/io/input_file.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/csv_reader.h"
#include "pipeline/job/options.h"
#include "pipeline/job/run_job.h"
#include "pipeline/library/bindings.h"
#include "pipeline/output/columns.h"

namespace dumpdiff {

Status RunCommand(std::string_view command, const Keywords& keywords) {
  JobSpec spec{.kind = command == NameOf(JobKind::kDiff) ? JobKind::kDiff : JobKind::kVerify, .quiet = true};
  JobPlan plan;
  const auto run = [&] { WithThreads(spec.threads, [&] { RunJob(spec, std::move(plan)); }); };
  try {
    for (const auto& [keyword, value] : keywords) SetOption(spec, keyword, value);
    WithThreads(spec.threads, [&] { plan = PlanJob(spec); });
    // `diff` opens its inputs only when it runs.
    if (spec.kind == JobKind::kDiff) {
      run();
      return {};
    }
  } catch (const Refusal& refusal) {
    return tl::unexpected(Error{refusal.what(), refusal.not_found});
  }
  run();
  return {};
}

std::map<std::string_view, std::string_view> ResultColumnTypes() {
  std::map<std::string_view, std::string_view> types;
  for (const ResultColumn& column : ResultColumns()) {
    if (column.type == CellType::kText) continue;
    types[column.name] = column.type == CellType::kInteger ? "int" : column.type == CellType::kFloat ? "float" : "bool";
  }
  return types;
}

Status ForEachResultLine(const std::string& out, const std::function<void(const std::vector<std::string>&)>& visit) {
  const std::string path = JoinPath(out, kResultsFileName);
  const auto file = InputFile::Open(path);
  if (!file) return Forward(file);
  std::vector<std::string_view> cells;
  std::vector<std::string> texts;
  const Status read = ForEachCompressedLine((*file)->Content(), [&](std::string_view line) -> Status {
    if (!SplitCsvLine(line, ',', cells)) return Fail("a quote is left open");
    texts.clear();
    for (const std::string_view cell : cells) texts.push_back(CsvCellText(cell));
    visit(texts);
    return {};
  });
  if (!read) return Forward(path, read);
  return {};
}

std::string_view LibraryVersion() { return Version(); }

}  // namespace dumpdiff
