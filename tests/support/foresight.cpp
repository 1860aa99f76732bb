#include "tests/support/foresight.h"

#include <algorithm>

#include "pipeline/sources/pypto/file_forecast.h"

namespace dumpdiff::testing {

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
  std::set<std::string> fetched;
  for (size_t group = 0; group < inputs.listing.GroupCount(); ++group) {
    const size_t begin = inputs.listing.GroupBegin(group);
    const size_t end = inputs.listing.GroupEnd(group);
    for (const FilePart& part : forecast.FilesOf(begin, end)) {
      if (part.directory->Path().find("/Pass_") != std::string::npos) fetched.emplace(part.name);
    }
    for (size_t item = begin; item < end; ++item) {
      LoadedTile tile = LoadDump(inputs, item, {});
      LoadGolden(inputs, {}, tile);
      if (!tile.golden || tile.box.Empty()) continue;
      const std::string needed(tile.match.golden->file);
      (fetched.contains(needed) ? foresight.foreseen : foresight.overlooked).insert(needed);
    }
  }
  std::ranges::set_difference(fetched, foresight.foreseen, std::inserter(foresight.in_vain, foresight.in_vain.end()));
  return foresight;
}

}  // namespace dumpdiff::testing
