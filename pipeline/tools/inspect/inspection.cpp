#include "pipeline/tools/inspect/inspect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "formats/tensor_files/tensor_writer.h"
#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"
#include "pipeline/tools/inspect/tensor_facts.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostTensorsInDetail = 8;
constexpr double kLongestHistogramBar = 40;

std::string BriefValue(Wide value, ElementType type) {
  return IsFloat(type) ? fmt::format("{:.6g}", static_cast<double>(value)) : NumberText(value);
}

std::string StatisticsText(const TensorFacts& facts) {
  const SideTotals& totals = facts.totals;
  std::string text = "no finite values";
  if (const std::optional<double> mean = totals.Mean()) {
    text = fmt::format("min {}, max {}, mean {:.6g}, {} zeros", BriefValue(totals.min, facts.type),
                       BriefValue(totals.max, facts.type), *mean, totals.zeros);
  }
  for (const auto& [count, what] :
       {std::pair(totals.nans, "NaN"), {totals.positive_infinities, "+inf"}, {totals.negative_infinities, "-inf"}}) {
    if (count > 0) text += fmt::format(", {} {}", count, what);
  }
  return text;
}

std::string CornersText(const TensorFacts& facts) {
  constexpr int64_t kShown = 2 * TensorFacts::kCornerSize;
  std::string text;
  size_t label_width = 0;
  for (const CornerRow& row : facts.corners) label_width = std::max(label_width, ShapeText(row.index).size());
  const int64_t columns = facts.shape.empty() ? 1 : facts.shape.back();
  for (size_t i = 0; i < facts.corners.size(); ++i) {
    const CornerRow& row = facts.corners[i];
    if (i == TensorFacts::kCornerSize && ElementCount(facts.shape) / columns > kShown) text += "    ...\n";
    text += fmt::format("    {:{}}", row.index.empty() ? "" : ShapeText(row.index), label_width);
    for (size_t column = 0; column < row.values.size(); ++column) {
      if (column == TensorFacts::kCornerSize && columns > kShown) text += "  ...";
      text += fmt::format(" {:>12}", BriefValue(row.values[column], facts.type));
    }
    text += '\n';
  }
  return text.empty() ? text : "  corners:\n" + text;
}

std::string HistogramText(const Histogram& histogram) {
  if (histogram.counts.empty()) return "";
  std::string text = "  histogram:\n";
  const auto largest = static_cast<double>(*std::max_element(histogram.counts.begin(), histogram.counts.end()));
  for (size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    const double length =
        std::ceil(static_cast<double>(histogram.counts[bin]) / std::max(largest, 1.0) * kLongestHistogramBar);
    text += fmt::format("    from {:>12.6g} {:>12}{}{}\n", histogram.edges[bin], histogram.counts[bin],
                        length > 0 ? " " : "", std::string(static_cast<size_t>(length), '#'));
  }
  return text;
}

std::string JsonString(std::string_view text) { return fmt::format("\"{}\"", JsonEscaped(text)); }

// JSON has no number for NaN or infinity.
std::string JsonNumber(Wide value) { return std::isfinite(value) ? NumberText(value) : JsonString(NumberText(value)); }

std::string FactsJson(const TensorFacts& facts) {
  if (!facts.error.empty()) {
    return fmt::format(R"({{"name": {}, "error": {}}})", JsonString(facts.name), JsonString(facts.error));
  }
  const SideTotals& totals = facts.totals;
  const auto if_any = [&](Wide value) { return totals.finite > 0 ? JsonNumber(value) : "null"; };
  std::vector<std::string> corners;
  for (const CornerRow& row : facts.corners) {
    std::vector<std::string> values(row.values.size());
    std::transform(row.values.begin(), row.values.end(), values.begin(), JsonNumber);
    corners.push_back(fmt::format(R"({{"index": {}, "values": [{}]}})", ShapeText(row.index), fmt::join(values, ",")));
  }
  return fmt::format(
      R"({{"name": {}, "dtype": "{}", "shape": {}, "min": {}, "max": {}, "mean": {}, "abs_mean": {}, "zeros": {}, )"
      R"("nonfinite": {}, "nans": {}, "note": {}, "corners": [{}], "histogram": {{"edges": [{}], "counts": [{}]}}}})",
      JsonString(facts.name), NameOf(facts.type), ShapeText(facts.shape), if_any(totals.min), if_any(totals.max),
      if_any(totals.Mean().value_or(0)), if_any(totals.AbsMean().value_or(0)), totals.zeros, totals.NonFinite(),
      totals.nans, JsonString(facts.note), fmt::join(corners, ", "), fmt::join(facts.histogram.edges, ","),
      fmt::join(facts.histogram.counts, ","));
}

}  // namespace

Inspection InspectAsText(const std::string& path, const TensorFile& file) {
  const size_t count = file.tensors.size();
  const bool in_detail = count <= kMostTensorsInDetail;
  Inspection inspection{
      fmt::format("{}: {}, {} {}\n", Printable(path), file.format, count, count == 1 ? "tensor" : "tensors")};
  std::string& text = inspection.text;
  for (const auto& [key, value] : file.header) text += fmt::format("  {}: {}\n", Printable(key), Printable(value));
  for (const TensorEntry& entry : file.tensors) {
    const TensorFacts facts = FactsOf(entry, in_detail);
    if (in_detail || &entry == &file.tensors.front()) text += '\n';
    if (!facts.name.empty()) text += Printable(facts.name) + ": ";
    if (!facts.error.empty()) {
      text += "cannot be read\n";
      inspection.errors.push_back(facts.error);
      continue;
    }
    text += fmt::format("{} {}{}{}{}\n{}{}", NameOf(facts.type), ShapeText(facts.shape),
                        facts.note.empty() ? "" : fmt::format(" ({})", facts.note), in_detail ? "\n  " : ", ",
                        StatisticsText(facts), CornersText(facts), HistogramText(facts.histogram));
  }
  if (!in_detail) text += "\nFor corner values and a histogram, choose tensors with --only.\n";
  return inspection;
}

Inspection InspectAsJson(const std::string& path, const TensorFile& file) {
  Inspection inspection;
  std::vector<std::string> header;
  std::vector<std::string> tensors;
  header.reserve(file.header.size());
  for (const auto& [key, value] : file.header) header.push_back(JsonString(key) + ": " + JsonString(value));
  for (const TensorEntry& entry : file.tensors) {
    const TensorFacts facts = FactsOf(entry, true);
    if (!facts.error.empty()) inspection.errors.push_back(facts.error);
    tensors.push_back(FactsJson(facts));
  }
  inspection.text = fmt::format("{{\"file\": {}, \"format\": \"{}\", \"header\": {{{}}}, \"tensors\": [\n  {}\n]}}\n",
                                JsonString(path), file.format, fmt::join(header, ", "), fmt::join(tensors, ",\n  "));
  return inspection;
}

}  // namespace dumpdiff
