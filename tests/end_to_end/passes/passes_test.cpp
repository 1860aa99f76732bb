#include <gmock/gmock.h>

#include <cmath>

#include "formats/io/directory.h"
#include "saved_run.h"
#include "tests/support/program.h"
#include "tests/support/script_report.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using Verdicts = std::map<std::string, std::string>;

constexpr const char* kGraph = "tensor_graph";
constexpr const char* kExpand = "Pass_05_ExpandFunction";
constexpr const char* kFold = "Pass_06_FoldConstants";
constexpr const char* kParams = "Pass_29_InferParamIndex";
constexpr const char* kCodegen = "Pass_37_CodegenPreproc";

Verdicts VerdictsIn(const CsvTable& table, const std::string& name, const std::string& verdict) {
  Verdicts verdicts;
  for (const CsvRow& row : table.rows) verdicts[row.at(name).substr(0, row.at(name).find('.'))] = row.at(verdict);
  return verdicts;
}

class Passes : public ::testing::Test {
 protected:
  Invocation Run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"passes", "run"});
    return Dumpdiff(folder_, arguments);
  }
  static Verdicts VerdictsOf(const Invocation& run) { return VerdictsIn(run.Results(), "name", "verdict"); }

  std::string ScriptReport(const std::string& a, const std::string& b, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"pass_compare", "--p", a, b, "--verify_path", "run/verify"});
    const Invocation run = Dumpdiff(folder_, more);
    EXPECT_EQ(run.status, 0) << run.err;
    return FindFiles(folder_.Path(), "verify_graph_result_cmp~*.csv").at(0);
  }
  Verdicts ScriptVerdicts(const std::string& a, const std::string& b) {
    return VerdictsIn(ReadCsv(ScriptReport(a, b)), "B>FILENAME", "AB>RESULT");
  }

  TempDir folder_;
  SavedRun saved_{folder_};
};

TEST_F(Passes, AnEntryOfARulesFileKeepsTheTolerancesOfPasses) {
  saved_.Add(kExpand, "before", "ADD", {{":datatype", "FP16"}}, {1, 1, 1, 1});
  saved_.Add(kFold, "after", "ADD", {{":datatype", "FP16"}}, {1.005, 1.005, 1.005, 1.005});
  folder_.Write("rules.toml", "[[rule]]\nequal_inf = true\n");
  EXPECT_EQ(VerdictsOf(Run({"--rules", "rules.toml"})), (Verdicts{{"after", "FAIL"}}));
}

TEST_F(Passes, StandInReproducesTheRecordedReport) {
  folder_.Unpack("pypto/passes-g4.tar.gz");
  const std::string report = ScriptReport("InferParamIndex", "CodegenPreproc");
  EXPECT_THAT(BaseName(report), StartsWith("verify_graph_result_cmp~Pass_29_InferParamIndex~Pass_37_CodegenPreproc~1"));
  EXPECT_THAT(ReportDifferences(folder_ / "expected/report.csv", report), ::testing::IsEmpty());
  const std::vector<std::string> details = FindFiles(folder_ / "expected/report.DETAIL", "*.csv");
  const std::string written = report.substr(0, report.size() - 3) + "DETAIL";
  ASSERT_EQ(FindFiles(written, "*.csv").size(), 2);
  for (const std::string& detail : details) {
    EXPECT_EQ(ReadWholeFile(JoinPath(written, BaseName(detail))), ReadWholeFile(detail));
  }
}

TEST_F(Passes, WalkNamesTheFirstPassAndOperationOfTheRecordedRun) {
  folder_.Unpack("pypto/passes-g4.tar.gz");
  const Invocation run = Run({});
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.Summary("/passes/steps/0/unchanged"), "24");
  EXPECT_EQ(run.Summary("/passes/steps/1/unchanged"), "133");
  EXPECT_EQ(run.Count("fail"), 2);
  EXPECT_THAT(run.out, HasSubstr("First change: Pass_37_CodegenPreproc, in GELU 21075 at loop_idx_0=1"));
  EXPECT_EQ(run.Summary("/passes/first_change/opcode"), "GELU");
  EXPECT_EQ(run.Results().Only("role", "origin").at("key"),
            "|CodegenPreproc|TENSOR_s0_Unroll1_PATH0_4|loop_idx_0=1|10007|21075|GELU|o0");
  EXPECT_THAT(run.Results().Only("role", "inherited").at("name"), HasSubstr("21076~COPY_OUT"));
}

TEST_F(Passes, TilesArePairedWithTheTensorGraphByRawMagicAndOpcode) {
  saved_.Add(kGraph, "other_opcode", "ADD", {{":validshape", "[4,4]"}}, Counting(16, 100));
  saved_.Add(kGraph, "whole", "A_MUL_B", {{":validshape", "[4,4]"}}, Counting(16));
  saved_.Add(kExpand, "right", "A_MULACC_B", {{":offset", "[2,1]"}, {":magic", "7"}}, {10, 11, 14, 15});
  saved_.Add(kExpand, "wrong", "A_MUL_B", {{":offset", "[0,2]"}, {":magic", "8"}}, {10, 11, 14, 15});
  saved_.Add(kExpand, "outside", "A_MUL_B", {{":offset", "[3,3]"}, {":magic", "9"}}, Counting(4));
  saved_.Add(kExpand, "new_opcode", "MUL", {}, Counting(4));
  saved_.Add(kExpand, "new_tensor", "ADD", {{":rawmagic", "5"}}, Counting(4));
  saved_.Add(kExpand, "next_turn", "A_MUL_B", {{"LOOP_INFO", "loop_idx_0=1"}}, Counting(4));
  const Verdicts expected = {{"right", "PASS"},      {"wrong", "FAIL"},      {"outside", "SKIP"},
                             {"new_opcode", "SKIP"}, {"new_tensor", "SKIP"}, {"next_turn", "SKIP"}};
  EXPECT_EQ(VerdictsOf(Run({"--p", "ExpandFunction", "tensor_graph"})), expected);
  const std::string report = ScriptReport("tensor_graph", "ExpandFunction");
  EXPECT_THAT(report, HasSubstr("~Pass_00_tensor_graph~Pass_05_ExpandFunction~"));
  const CsvTable table = ReadCsv(report);
  EXPECT_EQ(VerdictsIn(table, "B>FILENAME", "AB>RESULT"), expected);
  EXPECT_EQ(table.Only("B>FILENAME", "new_tensor*").at("AB>RESULT_REASON"), ":rawmagic : 5, not exit in golden pass");
  EXPECT_EQ(table.Only("B>FILENAME", "outside*").at("AB>RESULT_REASON"), "not match");
  EXPECT_EQ(table.Only("B>FILENAME", "right*").at("A>:magic"), "2.0");
}

TEST_F(Passes, TilesArePairedWithTilesByMagic) {
  saved_.Add(kExpand, "a", "ADD", {{":offset", "[2,2]"}}, Counting(4));
  saved_.Add(kExpand, "b", "EXP", {{":magic", "4"}, {":validshape", "[4,4]"}}, Counting(16));
  saved_.Add(kFold, "moved", "SUB", {{":rawmagic", "9"}}, Counting(4));
  saved_.Add(kFold, "part", "EXP", {{":magic", "4"}, {":offset", "[1,1]"}}, {6, 7, 10, 111});
  saved_.Add(kFold, "retyped", "ADD", {{":datatype", "FP16"}}, Counting(4));
  saved_.Add(kFold, "empty", "ADD", {{":validshape", "[0,2]"}}, {});
  saved_.Add(kFold, "lost", "ADD", {}, {});
  const Verdicts expected = {
      {"moved", "PASS"}, {"part", "FAIL"}, {"retyped", "SKIP"}, {"empty", "SKIP"}, {"lost", "SKIP"}};
  const Invocation run = Run({"--p", "ExpandFunction", "FoldConstants"});
  EXPECT_EQ(VerdictsOf(run), expected);
  EXPECT_EQ(run.Results().Only("name", "part*").at("warn"), "1");
  EXPECT_THAT(run.Results().Only("name", "lost*").at("reason"), HasSubstr("no file: run/verify/Pass_06_Fold"));
  EXPECT_EQ(ScriptVerdicts("ExpandFunction", "FoldConstants"), expected);
}

TEST_F(Passes, LeafCopiesArePairedWithTilesByTheCallersRawMagic) {
  const auto copy = [](const char* offset, SavedRun::Cells cells) {
    cells.insert({{"OP_ATTR_SYM_OFFSET", offset}, {"INPUT:validshape", "[2,2]"}, {"INPUT:rawmagic", "20"}});
    return cells;
  };
  const auto in_leaf = [&](const char* offset, const char* raw, SavedRun::Cells cells = {}) {
    cells.insert({{"ROOT_CALL:opmagic", "100"}, {"ROOT_CALL:rawmagic", raw}, {":rawmagic", "77"}, {":magic", "78"}});
    return copy(offset, cells);
  };
  saved_.Add(kExpand, "in0", "COPY_IN", copy("[0,0]", {}), Counting(4));
  saved_.Add(kExpand, "in1", "COPY_IN", copy("[2,0]", {}), Counting(4, 5));
  saved_.Add(kExpand, "out", "ASSEMBLE", copy("[2,2]", {{":rawmagic", "30"}}), Counting(16));
  saved_.Add(kParams, "second_in", "COPY_IN", in_leaf("[2,0]", "20"), Counting(4, 5));
  saved_.Add(kParams, "wrong_in", "COPY_IN", in_leaf("[0,0]", "20"), Counting(4, 5));
  saved_.Add(kParams, "inner", "ADD", {{"ROOT_CALL:opmagic", "100"}}, Counting(4));
  saved_.Add(kParams, "only_its_tile", "COPY_OUT", in_leaf("[2,2]", "30"),
             {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 11, 12, 0, 0, 15, 16});
  saved_.Add(kParams, "atomic", "COPY_OUT", in_leaf("[2,2]", "30", {{"OP_ATTR_ATOMIC", "True"}}), Counting(16));
  Verdicts expected = {{"second_in", "PASS"}, {"wrong_in", "FAIL"}, {"only_its_tile", "PASS"}, {"atomic", "SKIP"}};
  EXPECT_EQ(ScriptVerdicts("InferParamIndex", "ExpandFunction"), expected);
  expected["inner"] = "SKIP";
  EXPECT_EQ(VerdictsOf(Run({})), expected);
}

TEST_F(Passes, LeavesArePairedCallByCallAndRunByRun) {
  for (const char* phase : {kParams, kCodegen}) {
    saved_.Add(phase, "first_call", "ADD", {{"ROOT_CALL:opmagic", "100"}}, Counting(4));
    saved_.Add(phase, "second_call", "ADD", {{"ROOT_CALL:opmagic", "101"}}, Counting(4, 5));
    saved_.Add(phase, "second_call_again", "ADD", {{"ROOT_CALL:opmagic", "101"}}, Counting(4, 9));
  }
  const Invocation run = Run({});
  EXPECT_EQ(run.Count("pass"), 3);
  EXPECT_EQ(run.status, 0);
}

TEST_F(Passes, OrderAndGraphFormComeFromTheRunAlone) {
  // No landmark pass is saved, and CodegenPreproc is not where the script's table has it.
  saved_.Add("Pass_100_Late", "late", "ADD", {{":rawmagic", "8"}}, Counting(4, 2));
  saved_.Add("Pass_09_CodegenPreproc", "early", "ADD", {}, Counting(4));
  const Invocation run = Run({"--p", "Late", "CodegenPreproc"});
  EXPECT_EQ(VerdictsOf(run), (Verdicts{{"late", "FAIL"}}));
  EXPECT_THAT(run.out, HasSubstr("or any other pass since Pass_09_CodegenPreproc"));
}

TEST_F(Passes, ComparesWhatTheScriptLeavesOut) {
  for (const char* phase : {kExpand, kFold}) {
    const double first = phase == kExpand ? 1 : 2;
    saved_.Add(phase, "fp8", "CAST", {{":datatype", "FP8E5M2"}}, Counting(4, first));
    saved_.Add(phase, "no_loop", "ADD", {{"LOOP_INFO", ""}}, Counting(4, first));
    saved_.Add(phase, "reordered", "ADD", {{"LOOP_INFO", phase == kExpand ? "i=1@j=2" : "j=2@i=1"}}, Counting(4));
    saved_.Add(phase, "hf4", "CAST", {{":datatype", "HF4"}, {":magic", "6"}}, Counting(4));
  }
  EXPECT_EQ(VerdictsOf(Run({})),
            (Verdicts{{"fp8", "FAIL"}, {"no_loop", "FAIL"}, {"reordered", "PASS"}, {"hf4", "SKIP"}}));
  const CsvTable table = ReadCsv(ScriptReport("ExpandFunction", "FoldConstants"));
  EXPECT_EQ(VerdictsIn(table, "B>FILENAME", "AB>RESULT"),
            (Verdicts{{"fp8", "SKIP"}, {"reordered", "SKIP"}, {"hf4", "SKIP"}}));
  EXPECT_EQ(table.columns.back(), "AB>rtol/atol");
}

TEST_F(Passes, AFoldingPassRemovesOperationsAndChangesNothing) {
  for (const char* loop : {"i=0", "i=1"}) {
    saved_.Add(kExpand, "mul1", "MUL", {{"LOOP_INFO", loop}, {":opmagic", "1"}, {":magic", "10"}}, Counting(4));
    saved_.Add(kExpand, "mul2", "MUL", {{"LOOP_INFO", loop}, {":opmagic", "2"}}, Counting(4));
    saved_.Add(kFold, "muls", "MULS", {{"LOOP_INFO", loop}}, Counting(4));
  }
  const Invocation run = Run({});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("operations removed: 2 MUL; added: 1 MULS\nNo compared value changed"));
  EXPECT_EQ(run.Summary("/passes/steps/0/removed/MUL"), "2");
}

TEST_F(Passes, TheToleranceIsOneThousandthForEveryTypeAndEqualInfinitiesAreNoChange) {
  for (const char* phase : {kExpand, kFold}) {
    saved_.Add(phase, "masked", "WHERE", {{":magic", "5"}}, {1, 2, 3, -INFINITY});
    saved_.Add(phase, "half", "EXP", {{":datatype", "FP16"}}, std::vector<double>(4, phase == kExpand ? 1 : 1.005));
  }
  EXPECT_EQ(Run({}).Summary("/passes/first_change/opcode"), "EXP");
  EXPECT_THAT(Run({"--rtol", "0.01"}).out, HasSubstr("The first within it: Pass_06_FoldConstants, in EXP"));
}

TEST_F(Passes, TwoFoldersAreEachReadWithTheirOwnIndex) {
  SavedRun other(folder_, "other");
  saved_.Add(kCodegen, "old", "ADD", {}, Counting(4));
  other.Add("Pass_36_CodegenPreproc", "new", "ADD", {}, Counting(4, 2));
  EXPECT_EQ(VerdictsOf(Run({"other"})), (Verdicts{{"new", "FAIL"}}));
  EXPECT_EQ(VerdictsOf(Run({"other/verify", "--p", "CodegenPreproc", "CodegenPreproc"})), (Verdicts{{"new", "FAIL"}}));
  const std::string report = ScriptReport("CodegenPreproc", "CodegenPreproc", {"other/verify", "--topk", "1"});
  EXPECT_EQ(ReadCsv(report).Only("AB>RESULT", "FAIL").at("A>FILENAME"), "new.data");
  EXPECT_EQ(ReadCsv(FindFiles(folder_ / "run", "old.csv").at(0)).rows.size(), 1);
}

TEST_F(Passes, ADamagedGoldenIsOneErrorRow) {
  for (const char* phase : {kExpand, kFold}) {
    saved_.Add(phase, "short", "ADD", {}, Counting(phase == kExpand ? 3 : 4));
    saved_.Add(phase, "sound", "ADD", {{":magic", "5"}}, Counting(4));
  }
  saved_.Add(kFold, "bad_cell", "ADD", {{":validshape", "[2,x]"}}, Counting(4));
  const Invocation run = Run({});
  EXPECT_EQ(run.status, 2);
  EXPECT_EQ(VerdictsOf(run), (Verdicts{{"short", "ERROR"}, {"sound", "PASS"}}));
  EXPECT_THAT(run.err, HasSubstr("Pass_05_ExpandFunction/short.data"));
  EXPECT_THAT(run.err, HasSubstr("line 6 is left out: :validshape is '[2,x]'"));
  EXPECT_EQ(ScriptVerdicts("ExpandFunction", "FoldConstants"), (Verdicts{{"short", "ERROR"}, {"sound", "PASS"}}));
}

TEST_F(Passes, AllocationsAndScratchOutputsHaveNoValuesToCompare) {
  for (const char* phase : {kParams, kCodegen}) {
    const SavedRun::Cells call = {{"ROOT_CALL:opmagic", "100"}};
    if (phase == kCodegen) saved_.Add(phase, "buffer", "UB_ALLOC", {*call.begin(), {":opmagic", "9"}}, {0, 0, 0, 0});
    saved_.Add(phase, "sum", "ROWSUM", call, Counting(4));
    saved_.Add(phase, "scratch", "ROWSUM", {*call.begin(), {"OP_IO_FLAG", "o1"}, {":magic", "8"}},
               Counting(4, phase == kCodegen ? 7 : 0));
  }
  const Invocation run = Run({});
  EXPECT_EQ(VerdictsOf(run), (Verdicts{{"buffer", "SKIP"}, {"sum", "PASS"}, {"scratch", "SKIP"}}));
  EXPECT_EQ(std::pair(run.status, run.Summary("/passes/steps/0/coverage")), std::pair(0, std::string("1.0")));
  EXPECT_NE(ScriptVerdicts("InferParamIndex", "CodegenPreproc")["buffer"], "FAIL");
}

TEST_F(Passes, WritesInAnotherOrderAreComparedOnceTheTensorIsWhole) {
  const auto write = [&](const char* phase, const char* name, const char* op, const std::vector<double>& so_far) {
    saved_.Add(phase, name, "INDEX_OUTCAST", {{":opmagic", op}, {"INPUT:validshape", "[1,2]"}}, so_far);
  };
  write(kExpand, "top", "1", {1, 2, 0, 0});
  write(kExpand, "both", "2", {1, 2, 3, 4});
  write(kFold, "bottom", "2", {0, 0, 3, 4});
  write(kFold, "whole", "1", {1, 2, 3, 4});
  EXPECT_EQ(VerdictsOf(Run({})), (Verdicts{{"bottom", "SKIP"}, {"whole", "PASS"}}));
  write(kCodegen, "bottom", "2", {0, 0, 3, 9});
  write(kCodegen, "spoilt", "1", {1, 2, 3, 9});
  EXPECT_EQ(VerdictsOf(Run({})).at("spoilt"), "FAIL");
}

TEST_F(Passes, RenumberedCallsAreKnownByWhatTheyCopy) {
  for (const int call : {0, 1, 10, 11}) {
    const char* phase = call < 10 ? kParams : kCodegen;
    const std::string number = std::to_string(100 + call);
    const std::string in = "in" + number;
    saved_.Add(phase, in, "COPY_IN",
               {{"ROOT_CALL:opmagic", number},
                {"ROOT_CALL:rawmagic", "20"},
                {"OP_ATTR_SYM_OFFSET", call % 2 == 0 ? "[0,0]" : "[2,0]"}},
               Counting(4, call % 2));
    saved_.Add(phase, "exp" + number, "EXP",
               {{"ROOT_CALL:opmagic", number}, {":opmagic", "4"}, {":magic", "5"}, {"INPUT:FILENAMES", in + ".data"}},
               Counting(4, call == 11 ? 50 : call % 2));
  }
  EXPECT_EQ(VerdictsOf(Run({})),
            (Verdicts{{"in110", "PASS"}, {"exp110", "PASS"}, {"in111", "PASS"}, {"exp111", "FAIL"}}));
}

TEST_F(Passes, AStepThatComparesNothingIsTrouble) {
  for (const char* phase : {kExpand, kFold}) saved_.Add(phase, "a", "ADD", {}, Counting(4));
  saved_.Add(kCodegen, "b", "ADD", {{"PATH_FUNC:func_magicname", "PATH1"}}, Counting(4));
  for (const char* only : {"*", "a*"}) {
    const Invocation run = Run({"--only", only});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("nothing could be compared from Pass_06_FoldConstants to Pass_37_CodegenPreproc"));
  }
}

TEST_F(Passes, SaysWhetherAChangeSurvivesToTheLastPass) {
  SavedRun mended(folder_, "mended");
  for (SavedRun* run : {&saved_, &mended}) {
    run->Add(kExpand, "a", "ADD", {}, Counting(4));
    run->Add(kFold, "b", "ADD", {}, Counting(4, 5));
    run->Add("Pass_07_Last", "c", "ADD", {}, Counting(4, run == &mended ? 1 : 5));
  }
  EXPECT_THAT(Run({}).out, HasSubstr("the change survives to the last pass, Pass_07_Last"));
  EXPECT_EQ(Dumpdiff(folder_, {"passes", "mended"}).Summary("/passes/first_change/survives"), "false");
}

TEST_F(Passes, AReaderInheritsItsOriginsCauseEvenIfOnlyItIsSelected) {
  for (const char* phase : {kExpand, kFold}) {
    const double first = phase == kExpand ? 1 : 5;
    saved_.Add(phase, "sum", "ADD", {}, Counting(4, first));
    saved_.Add(phase, "reader", "EXP", {{":magic", "5"}, {":opmagic", "6"}, {"INPUT:FILENAMES", "sum.data"}},
               Counting(4, 3 * first));
  }
  const std::string cause = Run({}).Results().Only("role", "origin").at("cause");
  const CsvRow reader = Run({"--only", "reader*"}).Results().Only("name", "*");
  EXPECT_EQ(std::pair(reader.at("role"), reader.at("cause")), std::pair(std::string("inherited"), cause));
}

TEST_F(Passes, AReaderInheritsOnlyFromTheChangedTilesThatItReads) {
  for (const char* phase : {kExpand, kFold}) {
    const double changed = phase == kExpand ? 1 : 5;
    for (const int row : {0, 2}) {
      const SavedRun::Cells cells = {{"OP_ATTR_SYM_OFFSET", fmt::format("[{},0]", row)},
                                     {":opmagic", std::to_string(10 + row)},
                                     {":validshape", "[4,4]"},
                                     {"INPUT:validshape", "[2,4]"}};
      saved_.Add(phase, fmt::format("write{}", row), "ASSEMBLE", cells, Counting(16, row == 0 ? changed : 1));
    }
    for (const int row : {0, 2}) {
      const SavedRun::Cells cells = {{"OP_ATTR_SYM_OFFSET", fmt::format("[{},0]", row)},
                                     {":opmagic", std::to_string(20 + row)},
                                     {":magic", std::to_string(30 + row)},
                                     {":rawmagic", std::to_string(40 + row)},
                                     {"INPUT:FILENAMES", "write2.data"}};
      saved_.Add(phase, fmt::format("read{}", row), "VIEW", cells, Counting(4, changed));
    }
  }
  EXPECT_EQ(VerdictsIn(Run({}).Results(), "name", "role"),
            (Verdicts{{"write0", "origin"}, {"write2", ""}, {"read0", "inherited"}, {"read2", "origin"}}));
}

TEST_F(Passes, WarnsOfTheInterpretersExceptionsButNotOfTheUsersGolden) {
  saved_.Add("user_golden", "reference", "", {}, Counting(4));
  for (const char* phase : {kExpand, kFold}) saved_.Add(phase, "a", "ADD", {}, Counting(4));
  EXPECT_EQ(Run({}).err, "");
  folder_.Write("run/verify/verify_graph_result_brief.csv",
                "B>PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,LOOP_INFO,AB>RESULT\n"
                "Pass_06_FoldConstants,PATH0,3,loop_idx_0=0,EXCEPTION\n");
  const Invocation run = Run({});
  EXPECT_THAT(run.err, HasSubstr("EXCEPTION 1 time, and left goldens out; first in Pass_06_FoldConstants"));
  EXPECT_EQ(run.Summary("/passes/steps/0/coverage"), "0.5");
}

TEST_F(Passes, BadUsageSaysWhatThereIs) {
  saved_.Add(kExpand, "a", "ADD", {}, Counting(4));
  EXPECT_THAT(Run({}).err, HasSubstr("has only the phase Pass_05_ExpandFunction"));
  saved_.Add(kFold, "a", "ADD", {}, Counting(4));
  EXPECT_THAT(Run({"--p", "Expand", "Nope"}).err, HasSubstr("no phase 'Nope'; it has Pass_05_ExpandFunction, Pass_06"));
  EXPECT_THAT(Run({"--p", "Expand", "Pass"}).err, HasSubstr("give the whole name"));
  EXPECT_THAT(Run({"--func", "PATH9"}).err, HasSubstr("no function path 'PATH9'"));
  EXPECT_EQ(Run({"--func", "PATH0"}).status, 0);
  EXPECT_EQ(Dumpdiff(folder_, {"pass_compare", "--p", "Expand", "Nope", "--verify_path", "run/verify"}).status, 2);
}

}  // namespace
}  // namespace dumpdiff::testing
