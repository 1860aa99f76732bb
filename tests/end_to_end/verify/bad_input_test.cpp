#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "formats/text/strings.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class DamagedRun : public ::testing::Test {
 protected:
  DamagedRun() { WriteDemo(dir_, "run"); }

  std::string Dump(size_t number) const { return FindFiles(dir_ / "run", "*_input0.tdump").at(number); }
  std::string Index() const { return dir_ / "run/verify/verify_graph_data_metainfo.csv"; }
  Invocation Verify() const { return Dumpdiff(dir_, {"verify", "run"}); }

  // The G4 header with one field replaced.
  template <typename T>
  static void Patch(const std::string& path, size_t at, T value) {
    std::string bytes = ReadWholeFile(path);
    std::memcpy(&bytes.at(at), &value, sizeof(value));
    WriteFile(path, bytes);
  }

  TempDir dir_;
};

TEST_F(DamagedRun, EachBadDumpCostsOneRowThatNamesIt) {
  std::vector<std::string> paths;
  for (size_t number = 0; number < 10; ++number) paths.push_back(Dump(number));
  std::filesystem::resize_file(paths[0], 900);
  std::filesystem::resize_file(paths[1], 0);
  WriteFile(paths[2], ReadWholeFile(paths[2]) + "extra");
  WriteFile(paths[3], std::string(2000, 'P'));
  Patch(paths[4], 28, int32_t{99});
  Patch(paths[5], 36, int32_t{4000});
  Patch(paths[6], 80, uint64_t{1} << 60);
  for (const size_t number : {7, 8, 9}) std::filesystem::remove(paths[number]);
  ASSERT_EQ(mkfifo(paths[7].c_str(), 0600), 0);
  std::filesystem::create_symlink("nowhere", paths[8]);
  std::filesystem::create_symlink(paths[9], paths[9]);
  paths.push_back(dir_.Write("run/dump_tensor_30417/device_0/caf\xE9\x1B.tdump", "x"));
  const Invocation verify = Verify();
  EXPECT_EQ(std::tuple(verify.status, verify.Count("error"), verify.Count("pass")), std::tuple(2, 11, 170));
  const CsvTable rows = verify.Results();
  for (const std::string& path : paths) {
    const std::string name = Printable(BaseName(path));
    EXPECT_THAT(rows.Only("name", name).at("reason"), HasSubstr(name + ": "));
  }
  EXPECT_EQ((verify.out + verify.err).find('\x1B'), std::string::npos);
}

TEST_F(DamagedRun, AGoldenOfTheWrongSizeIsAnErrorThatNamesIt) {
  const std::string golden = FindFiles(dir_ / "run", "*COPY_IN*").front();
  std::filesystem::resize_file(golden, 10);
  const Invocation verify = Verify();
  EXPECT_EQ(verify.Count("pass"), 179);
  EXPECT_THAT(verify.Results().Only("verdict", "ERROR").at("reason"), HasSubstr(BaseName(golden)));
}

TEST_F(DamagedRun, ACutIndexLineAndABrokenProfileAreWarnings) {
  std::filesystem::resize_file(Index(), std::filesystem::file_size(Index()) - 90);
  dir_.Write("run/tilefwk_L1_prof_data.json", "[{\"blockIdx\": ");
  const Invocation verify = Verify();
  EXPECT_EQ(std::pair(verify.status, verify.Count("pass")), std::pair(0, int64_t{179}));
  EXPECT_THAT(verify.err, AllOf(HasSubstr("metainfo.csv"), HasSubstr("tilefwk_L1_prof_data.json")));
}

TEST_F(DamagedRun, AMissingFolderOrColumnIsTroubleThatSaysWhatWasLookedFor) {
  const Invocation nowhere = Dumpdiff(dir_, {"verify", "nowhere"});
  EXPECT_EQ(nowhere.status, 2);
  EXPECT_THAT(nowhere.err, HasSubstr("nowhere: there is no such folder"));
  ASSERT_EQ(Shell(dir_, "sed -i 1s/:opcode/other/ " + Index()).status, 0);
  const Invocation verify = Verify();
  EXPECT_EQ(verify.status, 2);
  EXPECT_THAT(verify.err, AllOf(HasSubstr("metainfo.csv"), HasSubstr(":opcode")));
}

TEST_F(DamagedRun, AnIndexPathNeverLeadsOutsideItsFolder) {
  const std::string golden = FindFiles(dir_ / "run", "*COPY_IN*").front();
  std::filesystem::rename(golden, dir_ / "run/outside.data");
  ASSERT_EQ(Shell(dir_, fmt::format("sed -i 's|{}|../../outside.data|' {}", BaseName(golden), Index())).status, 0);
  EXPECT_THAT(Verify().Results().Only("verdict", "ERROR").at("reason"), HasSubstr("outside its folder"));
}

TEST_F(DamagedRun, AnIndexThatWentThroughASpreadsheetGivesTheSameRows) {
  const std::vector<CsvRow> expected = Verify().Results().rows;
  const CsvTable index = ReadCsv(Index());
  std::string text = "\xEF\xBB\xBFLast night;;\r\n\r\nremark";
  for (auto column = index.columns.rbegin(); column != index.columns.rend(); ++column) {
    text += ';';
    std::transform(column->begin(), column->end(), std::back_inserter(text), [](char c) { return std::tolower(c); });
  }
  for (const CsvRow& row : index.rows) {
    text += "\r\n;;;\r\nfine";
    for (auto column = index.columns.rbegin(); column != index.columns.rend(); ++column) {
      const std::string& cell = row.at(*column);
      text += ';' + (cell == "False" ? "FALSE" : cell) + (ParseInteger(cell) ? ".0" : "");
    }
  }
  WriteFile(Index(), text + "\r\n");
  const Invocation verify = Verify();
  EXPECT_EQ(verify.err, "");
  EXPECT_TRUE(verify.Results().rows == expected);
}

TEST_F(DamagedRun, AHugeRawTensorAllocatesAndWritesNothing) {
  for (const std::string& path : FindFiles(dir_ / "run", "*_46_*output0.tdump")) Patch(path, 176, uint64_t{1} << 54);
  for (const std::string& path : FindFiles(dir_ / "run", "*_45_*output0.tdump")) Patch(path, 176, uint64_t{1} << 40);
  const Invocation verify = Verify();
  EXPECT_EQ(verify.Count("error"), 16);
  const Finished stand_in = Shell(dir_,
                                  "ulimit -f 4096 -t 20; \"$0\" parse_dump_tensors --dump_tensor_path "
                                  "run/dump_tensor_30417/device_0 --verify_path run/verify");
  EXPECT_EQ(stand_in.status, 0) << stand_in.err;
  for (const std::string& path : FindFiles(dir_ / "run", "raw_*")) EXPECT_LT(std::filesystem::file_size(path), 1 << 20);
}

TEST_F(DamagedRun, FewDescriptorsAreEnough) {
  EXPECT_EQ(Shell(dir_, "ulimit -n 24; \"$0\" verify run --io mmap --threads 4").status, 0);
}

}  // namespace
}  // namespace dumpdiff::testing
