#include "pipeline/tools/standin/side_files.h"

#include <cmath>

#include "formats/io/directory.h"
#include "formats/io/output_file.h"
#include "formats/text/csv_writer.h"
#include "pipeline/tools/standin/script_cells.h"

namespace dumpdiff {
namespace {

void AddDetailGroup(std::string_view group, const std::vector<Offender>& offenders, bool index_as_tolerance,
                    const std::optional<Shape>& shape, CsvWriter& csv) {
  int64_t number = 0;
  for (const Offender& offender : offenders) {
    const auto golden = static_cast<double>(offender.golden);
    const auto tested = static_cast<double>(offender.tested);
    const auto error = static_cast<double>(offender.tested - offender.golden);
    csv.Verbatim(group);
    csv.Integer(++number);
    csv.Integer(offender.flat_index);
    csv.Verbatim(ShapeText(shape ? CoordinatesOf(offender.flat_index, *shape) : Shape{offender.flat_index}));
    for (const double value : {golden, tested, error, std::abs(error) * 2 / (std::abs(golden) + std::abs(tested)),
                               index_as_tolerance ? static_cast<double>(offender.flat_index) : offender.tolerance}) {
      csv.Verbatim(PythonNumber(value, 6));
    }
    csv.EndRow();
  }
}

std::string_view WithoutExtension(std::string_view name) { return name.substr(0, name.rfind('.')); }

}  // namespace

Details FindDetails(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics,
                    size_t limit) {
  return {FirstOffenders(golden, tested, rule, statistics, limit, OffenceKind::kOverLimit),
          FirstOffenders(golden, tested, rule, statistics, limit, OffenceKind::kNonFinite)};
}

void WriteDetailFile(const std::string& report_path, std::string_view data_file, const Details& details,
                     const std::optional<Shape>& shape) {
  CsvWriter csv;
  AddDetailGroup("firstk", details.over_tolerance, false, shape, csv);
  AddDetailGroup("firstk_infnan", details.nonfinite, true, shape, csv);
  const std::string folder = fmt::format("{}.DETAIL", WithoutExtension(report_path));
  CreateFolder(folder);
  WriteFile(JoinPath(folder, fmt::format("{}.csv", WithoutExtension(data_file))),
            fmt::format("{}GROUP,INDEX,OFFSET,OFFSET_RAW,A>data,B>data,AB>ae,AB>re,AB>tol\n{}",
                        details.over_tolerance.empty() ? "" : "\xEF\xBB\xBF", csv.Take()));
}

}  // namespace dumpdiff
