#include <gtest/gtest.h>

#include "formats/io/directory.h"
#include "tests/support/program.h"

namespace dumpdiff::testing {
namespace {

TEST(RecordedRuns, TilesHaveTheScriptsVerdicts) {
  for (const char* fixture : {"pypto/network-g2.tar.gz", "pypto/network-g4.tar.gz", "pypto/types-g2.tar.gz"}) {
    const TempDir dir;
    dir.Unpack(fixture);
    const Invocation verify = Dumpdiff(dir, {"verify", "run"});
    EXPECT_EQ(verify.status, 1) << fixture;
    const CsvTable results = verify.Results();
    const CsvTable recorded = ReadCsv(dir / "expected/report.csv");
    ASSERT_EQ(results.rows.size(), recorded.rows.size()) << fixture;
    for (const CsvRow& row : recorded.Where("B>PHASE_NAME", "task_dump")) {
      std::string name = BaseName(row.at("B>FILENAME"));
      name.replace(name.rfind('.'), std::string::npos, ".tdump");
      EXPECT_EQ(results.Only("name", name).at("verdict"), row.at("AB>RESULT")) << name;
    }
  }
}

}  // namespace
}  // namespace dumpdiff::testing
