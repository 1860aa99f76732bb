#include <sys/stat.h>

#include <filesystem>

#include "diffing.h"

namespace dumpdiff::testing {
namespace {

using ::testing::UnorderedElementsAre;

TEST(Diff, PairsFoldersByPlaceAndNameWhateverTheFormats) {
  const TempDir dir;
  WriteScalars(dir / "g/layer.safetensors", {{"q", 1}, {"k", 2}, {"lost", 3}});
  dir.Write("t/layer/q.npy", Floats({1}, "()"));
  dir.Write("t/layer/k.txt", "# shape:   total: 1\n2.5\n");
  dir.Write("t/layer/new.npy", Floats({1}));
  dir.Write("g/one.pt", TensorFixture("single.pt"));
  dir.Write("t/one.csv", "1\n2\n");
  WriteScalars(dir / "g/named.safetensors", {{"a", 1}});
  dir.Write("t/named.npy", Floats({1}, "()"));
  dir.Write("g/README.md", "words");
  const Invocation run = Diff(dir);
  EXPECT_THAT(Verdicts(run), UnorderedElementsAre("PASS layer/q", "FAIL layer/k", "FAIL layer/lost", "SKIP layer/new",
                                                  "PASS one", "PASS named/a"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("ignored 1 file not known to hold tensors, such as README.md"));
  EXPECT_THAT(run.Results().Only("name", "layer/k")["reason"], HasSubstr("atol 0.5 would pass"));
}

TEST(Diff, KeepsFilesApartThatDifferOnlyInExtension) {
  const TempDir dir;
  for (const char* name : {"g/a.npy", "t/a.npy"}) dir.Write(name, Floats({1, 2}));
  dir.Write("g/a.pt", TensorFixture("single.pt"));
  EXPECT_THAT(Verdicts(Diff(dir)), ElementsAre("PASS a.npy", "FAIL a.pt"));
}

TEST(Diff, RenamesByPatternInEitherDirection) {
  const TempDir dir;
  WriteScalars(dir / "g", {{"blk.0.w", 1}, {"blk.1.w", 2}});
  WriteScalars(dir / "t", {{"model.layers.1.weight", 2}, {"model.layers.0.weight", 1}});
  EXPECT_THAT(Verdicts(Diff(dir, {"--map", "model.layers.*.weight=blk.*.w"})),
              ElementsAre("PASS blk.0.w", "PASS blk.1.w"));
  EXPECT_EQ(Diff(dir, {"--map", "blk.*.w=model.layers.*.weight"}).Count("pass"), 2);
  EXPECT_THAT(Diff(dir, {"--map", "layers=blk"}).err, HasSubstr("matched nothing"));
  EXPECT_THAT(Diff(dir, {"--map", "a=*"}).err, HasSubstr("more * after"));
}

TEST(Diff, SaysWhichChangeOfShapeWouldMatch) {
  const std::string golden = Floats({1, 2, 3, 4, 5, 6}, "(2, 3)");
  EXPECT_THAT(DiffRow(golden, Floats({1, 2, 3, 4, 5, 6}))["reason"], HasSubstr("[6]; a reshape would match"));
  EXPECT_THAT(DiffRow(golden, Floats({1, 4, 2, 5, 3, 6}, "(3, 2)"))["reason"],
              HasSubstr("swap of axes 0 and 1 would match"));
  EXPECT_THAT(DiffRow(golden, Floats({9, 4, 2, 5, 3, 6}, "(3, 2)"))["reason"], ::testing::EndsWith("is [3,2]"));
  EXPECT_EQ(DiffRow(golden, Packed<float>({1, 2, 3, 4, 5, 6}), {"--dtype", "FP32"})["verdict"], "PASS");
}

TEST(Diff, ADamagedFileCostsOneRow) {
  const TempDir dir;
  WriteScalars(dir / "g/many.safetensors", {{"a", 1}, {"b", 2}});
  dir.Write("t/many.npz", TensorFixture("deflated.npz").substr(0, 200));
  dir.Write("g/text.txt", "Segmentation fault\n");
  dir.Write("t/text.txt", "1\n");
  for (const char* name : {"g/z.npy", "t/z.npy"}) dir.Write(name, Floats({1}));
  const Invocation run = Diff(dir);
  EXPECT_THAT(Verdicts(run), UnorderedElementsAre("ERROR many", "ERROR text", "PASS z"));
  EXPECT_THAT(run.err, HasSubstr("t/many.npz: truncated"));
  EXPECT_EQ(run.status, 2);
}

TEST(Diff, ReportsPipesAndBadLinksAndTakesAnyName) {
  const TempDir dir;
  for (const char* name : {"g/caf\xE9.npy", "t/caf\xE9.npy"}) dir.Write(name, Floats({1}));
  ASSERT_EQ(mkfifo((dir / "g/pipe.npy").c_str(), 0600), 0);
  std::filesystem::create_symlink("nowhere", dir / "g/dangling.npy");
  std::filesystem::create_symlink("loop.npy", dir / "t/loop.npy");
  std::filesystem::create_symlink(".", dir / "t/again");
  const Invocation run = Diff(dir);
  EXPECT_THAT(Verdicts(run), ElementsAre("PASS caf\\xE9", "ERROR dangling", "ERROR pipe", "ERROR loop"));
  for (const char* cause : {"dangling link", "not a regular file", "levels of symbolic links", "circular link"}) {
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST(Diff, NeedsFewDescriptors) {
  const TempDir dir;
  for (int i = 0; i < 300; ++i) dir.Write(fmt::format("g/{}/a.pt", i), TensorFixture("single.pt"));
  const Finished run = RunProgram(
      {"/bin/sh", "-c", "ulimit -n 32 && exec \"$0\" diff g g --io mmap --threads 4", DumpdiffPath()}, dir.Path());
  EXPECT_THAT(run.out, HasSubstr("PASS: 300 pass"));
}

TEST(Diff, RefusesToPassWithNothingToCompare) {
  const TempDir dir;
  dir.Write("t/a.npy", Floats({1}));
  EXPECT_THAT(Diff(dir).err, HasSubstr("g: there is no such file"));
  dir.Write("g/notes.md", "words");
  EXPECT_EQ(Diff(dir).status, 2);
  dir.Write("g/dump.json", R"({"task":"statistics","data":{}})");
  EXPECT_THAT(Diff(dir).err, HasSubstr("holds no tensors"));
}

TEST(Diff, FollowsTheOrderOfRecording) {
  const TempDir dir;
  for (const auto& [folder, value] : {std::pair("g/step0/proc11/", 1.0F), {"t/step0/proc22/", 2.0F}}) {
    dir.Write(JoinPath(folder, "dump.json"), R"({"data":{"z":[{"data_name":"z.npy"}],"a":[{"data_name":"a.npy"}]}})");
    for (const char* name : {"dump_tensor_data/z.npy", "dump_tensor_data/a.npy"})
      dir.Write(JoinPath(folder, name), Floats({value}));
    for (const char* name : {"x/execution_2", "x/execution_10"}) {
      WriteScalars(dir / fmt::format("{}/{}.safetensors", folder[0], name), {{"tmp", value}, {"out", value}});
    }
  }
  const Invocation run = Diff(dir);
  EXPECT_THAT(Verdicts(run),
              ElementsAre("FAIL step0/proc/z", "FAIL step0/proc/a", "FAIL x/execution_2/tmp", "FAIL x/execution_2/out",
                          "FAIL x/execution_10/tmp", "FAIL x/execution_10/out"));
  EXPECT_THAT(run.out, HasSubstr("First difference in recording order: step0/proc/z"));
}

TEST(Diff, PairsCannDumpsByOperatorInOrderOfTime) {
  const TempDir dir;
  const auto dump = [](const char* value) { return WithHeader(R"({"output":[{"data_type":3,"size":1}]})", value); };
  dir.Write("g/Mul.m.5.1.1000", dump("\1"));
  dir.Write("g/Add.a.9.1.1001", dump("\2"));
  dir.Write("g/Add.a.3.1.1002", dump("\3"));
  dir.Write("t/Mul.m.1.2.2000", dump("\1"));
  dir.Write("t/Add.a.2.2.2001", dump("\2"));
  dir.Write("t/Add.a.3.2.2002", dump("\3"));
  EXPECT_THAT(Verdicts(Diff(dir)), ElementsAre("PASS Mul.m/output.0", "PASS Add.a/output.0", "PASS Add.a/output.0"));
}

TEST(Diff, JudgesByTheErrorOfABenchmark) {
  const TempDir dir;
  dir.Write("g", Floats({1, 2}));
  dir.Write("t", Floats({1.01F, 2}));
  dir.Write("worse", Floats({1.02F, 2}));
  dir.Write("better", Floats({1.0001F, 2}));
  EXPECT_EQ(Diff(dir).status, 1);
  const Invocation run = Diff(dir, {"--benchmark", "worse"});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.Summary("/three_way/0/name"), "g");
  EXPECT_EQ(Diff(dir, {"--benchmark", "better", "--level", "L1"}).Results().Only("verdict", "FAIL")["rule"], "L1");
}

TEST(DiffOfRuns, PairsByIdentityAndFindsTheFirstDifference) {
  const TempDir dir;
  Dumpdiff(dir, {"demo", "g", "--size", "tiny", "--clean"});
  Dumpdiff(dir, {"demo", "same", "--size", "tiny", "--clean", "--night", "1"});
  Dumpdiff(dir, {"demo", "t", "--size", "tiny", "--night", "2", "--fault", "scaled:matmul0:1:0"});
  const std::vector<std::string> dumps = FindFiles(dir / "same", "*.tdump");
  const Invocation same = Dumpdiff(dir, {"diff", "g", "same", "--rule", "exact", "--strict"});
  EXPECT_EQ(same.status, 0);
  EXPECT_EQ(same.Count("pass"), dumps.size());

  const std::string origin = Dumpdiff(dir, {"verify", "t"}).Results().Where("symptom", "scaled").at(0).at("name");
  const Invocation run = Diff(dir);
  EXPECT_EQ(run.Results().Where("verdict", "FAIL").at(0).at("name"), origin);
  EXPECT_THAT(run.out, ::testing::ContainsRegex("First difference in time: output0 [^\n]*" + origin));

  std::filesystem::resize_file(dumps.front(), 10);
  std::filesystem::remove(dumps.back());
  const Invocation damaged = Dumpdiff(dir, {"diff", "g", "same"});
  EXPECT_EQ(damaged.Count("error"), 1);
  EXPECT_EQ(damaged.Count("fail"), 1);
  EXPECT_EQ(damaged.Count("pass"), dumps.size() - 2);
}

}  // namespace
}  // namespace dumpdiff::testing
