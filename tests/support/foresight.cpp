#include "tests/support/foresight.h"

#include <cmath>
#include <map>

#include "pipeline/sources/pypto/file_forecast.h"

namespace dumpdiff::testing {
namespace {

bool Covers(const FilePart& part, const LoadedTile& tile) {
  const Golden& golden = *tile.match.golden;
  const Shape shape = golden.FileShape();
  const Box box = golden.IsInWholeFile() ? tile.box : Box::Whole(shape);
  const int64_t first = FlatIndexOf(box.offset, shape);
  const int64_t last = first + FlatIndexOf(CoordinatesOf(ElementCount(box.extent) - 1, box.extent), shape);
  const auto count = static_cast<double>(ElementCount(shape));
  return std::llround(part.begin * count) <= first && last < std::llround(part.end * count);
}

}  // namespace

Foresight ForesightOf(const std::string& run_folder) {
  const RunLayout layout = LayoutIn(run_folder);
  StageClock clock;
  std::vector<std::string> warnings;
  RunInputs inputs{DumpListing::List(layout.dump_folders, clock).value(),
                   std::make_unique<GoldenCatalog>(GoldenCatalog::Load(layout.verify_folder, clock, warnings).value())};
  inputs.listing.GroupByCallop(clock);
  inputs.program->SetPath(layout.program);
  inputs.matcher = std::make_unique<GoldenMatcher>(*inputs.catalog, inputs.listing, *inputs.program);
  const FileForecast forecast(inputs);
  Foresight foresight;
  std::map<std::string, FilePart> fetched;
  for (size_t group = 0; group < inputs.listing.GroupCount(); ++group) {
    const size_t begin = inputs.listing.GroupBegin(group);
    const size_t end = inputs.listing.GroupEnd(group);
    for (const FilePart& part : forecast.FilesOf(begin, end)) {
      if (part.directory->Path().find("/Pass_") != std::string::npos) fetched.emplace(part.name, part);
    }
    for (size_t item = begin; item < end; ++item) {
      LoadedTile tile = LoadDump(inputs, item, {});
      LoadGolden(inputs, {}, tile);
      if (!tile.golden || tile.box.Empty()) continue;
      const std::string needed(tile.match.golden->file);
      (fetched.contains(needed) && Covers(fetched.at(needed), tile) ? foresight.foreseen : foresight.overlooked)
          .insert(needed);
    }
  }
  for (const auto& [name, part] : fetched) {
    if (!foresight.foreseen.contains(name)) foresight.in_vain.insert(name);
  }
  return foresight;
}

}  // namespace dumpdiff::testing
