#include "formats/pypto/program.h"

#include <gmock/gmock.h>

#include "formats/pypto/interpreter_checks.h"
#include "formats/pypto/task_graph.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kProgramText = R"({"functions": [
  {"graphtype": 0},
  {"graphtype": 1, "funcmagic": 3, "hash": "5", "root_func_magic": 4, "operations": [
    {"opmagic": 1, "opcode": "EXP", "file": "k.py", "line": 7, "ioperands": [8], "ooperands": [9]},
    {"opmagic": 2, "opcode": "VIEW", "file": "src/view.cpp", "line": 90}]},
  {"graphtype": 2, "funcmagic": 4, "hash": "18446744073709551615", "operations": []}]})";

TEST(ProgramFile, KeepsTheUsersLinesAndAllDigitsOfAHash) {
  const Program program = Program::Parse(AsBytes("\xEF\xBB\xBF" + std::string(kProgramText))).value();
  const ProgramFunction* graph = program.TileGraphOf(*program.ByHash(GraphType::kRoot, UINT64_MAX).at(0));
  ASSERT_EQ(graph, program.ByMagic(3));
  EXPECT_EQ(program.TextOf(graph->operations.at(0).line.value()), "k.py:7");
  EXPECT_THAT(graph->operations[0].inputs, ElementsAre(8));
  EXPECT_FALSE(graph->operations.at(1).line);
}

TEST(ProgramFile, IsRefusedWhereverItIsCut) {
  for (size_t size = 0; size < kProgramText.size(); ++size) {
    EXPECT_FALSE(Program::Parse(AsBytes(kProgramText.substr(0, size)))) << size;
  }
  const std::string_view nameless = R"({"functions": [{"graphtype": 3, "funcmagic": 6, "operations": [{}]}]})";
  EXPECT_THAT(Program::Parse(AsBytes(nameless)).error().message, HasSubstr("function 6: an operation lacks"));
}

TEST(ProgramFile, IsRefusedRatherThanTakenForEmptyWhereItsNumbersWereRewritten) {
  for (const std::string type : {"\"3\"", "3.0"}) {
    const std::string text = R"({"functions": [{"graphtype": )" + type + "}]}";
    EXPECT_THAT(Program::Parse(AsBytes(text)).error().message, HasSubstr("graphtype is not an integer"));
  }
}

TEST(ProgramFile, IsRefusedWhereOnlySpaceSeparatesTwoValues) {
  const auto parse = [](const std::string& operands) {
    std::string text(kProgramText);
    return Program::Parse(AsBytes(text.replace(text.find("[8]"), 3, operands)));
  };
  EXPECT_THAT(parse("[8,\n  9]").value().ByMagic(3)->operations.at(0).inputs, ElementsAre(8, 9));
  for (const std::string damaged : {"[8 9]", "[8\n  9]", "[8\t9]", "[- 8]"}) EXPECT_FALSE(parse(damaged)) << damaged;
}

// Its functions name two files in different orders, and it has other members and items around them.
constexpr std::string_view kTwoFilesText = R"({"before": [{"functions": [{}]}], "functions": [7,
  {"graphtype": 3, "funcmagic": 1, "operations": [{"opmagic": 1, "opcode": "},{\"", "file": "a.py", "line": 1}]},
  [{"graphtype": 3}], {"graphtype": 0},
  {"graphtype": 3, "funcmagic": 2, "operations": [
    {"opmagic": 1, "opcode": "EXP", "file": "b.py", "line": 2},
    {"opmagic": 2, "opcode": "ADD", "file": "a.py", "line": 3}]}], "after": [{"graphtype": 3}, {}]})";

std::string LinesIn(const Result<Program>& program) {
  if (!program) return "refused";
  std::string text;
  for (const ProgramFunction* function : program->ByHash(GraphType::kLeaf, 0)) {
    for (const ProgramOperation& operation : function->operations) {
      if (operation.line) text += fmt::format("{}={} ", operation.line->file, program->TextOf(*operation.line));
    }
  }
  return text;
}

TEST(ProgramFile, IsTheSameInPiecesOfAnySize) {
  for (size_t bytes = 1; bytes < kTwoFilesText.size(); ++bytes)
    EXPECT_EQ(LinesIn(Program::Parse(AsBytes(kTwoFilesText), bytes)), "0=a.py:1 1=b.py:2 0=a.py:3 ") << bytes;
}

TEST(ProgramFile, IsRefusedInPiecesForJustTheDamageThatTheWholeIsRefusedFor) {
  for (size_t place = 0; place < kTwoFilesText.size(); ++place) {
    for (const char* damage : {"", ",", "]", "}", "[", "{", "\"", " ", ",,"}) {
      for (const size_t lost : {size_t{0}, size_t{1}, std::string::npos}) {
        const std::string text = std::string(kTwoFilesText).replace(place, lost, damage);
        ASSERT_EQ(LinesIn(Program::Parse(AsBytes(text), 1)), LinesIn(Program::Parse(AsBytes(text)))) << text;
      }
    }
  }
}

TEST(TaskGraphFile, FollowsEdgesThroughHubsAndMasksFlags) {
  for (const std::string_view text :
       {"seqNo,taskId,opmagic,successors\n0,536870913,10,2\n0,2,11,3,4\n0,3,12\n0,4,13\n1,1,10\n",
        "\xEF\xBB\xBFSEQNO;opmagic;taskId;successors;\r\n0;10;1;2;\r\n;;;;\r\n0;11;2;3;4\r\n0;12;3;;\r\n0;13;4;;\r\n1;"
        "10;1"}) {
    const TaskGraph graph = TaskGraph::Parse(AsBytes(text)).value();
    EXPECT_EQ(graph.Find({0, 1})->callop, 10);
    EXPECT_TRUE(graph.WaitsFor({0, 4}, {0, 1}));
    EXPECT_TRUE(graph.WaitsFor({1, 1}, {0, 3}));
    EXPECT_FALSE(graph.WaitsFor({0, 4}, {0, 3}));
    EXPECT_FALSE(graph.WaitsFor({0, 1}, {0, 4}));
  }
}

TEST(TaskGraphFile, NamesTheLineThatIsBrokenAndSurvivesACycle) {
  const auto parse = [](const std::string& lines) {
    return TaskGraph::Parse(AsBytes("seqNo,taskId,opmagic,successors\n" + lines));
  };
  EXPECT_THAT(parse("0,1,2\n0,x,3\n").error().message, HasSubstr("line 3: 'x' is not an integer"));
  EXPECT_THAT(parse("0,1").error().message, HasSubstr("cut off"));
  EXPECT_FALSE(parse("0,1,9,2\n0,2,9,1\n0,3,9\n")->WaitsFor({0, 1}, {0, 3}));
}

TEST(InterpreterChecksFile, KeepsExceptionsAndFailuresApart) {
  const InterpreterChecks checks =
      InterpreterChecks::Parse(
          AsBytes(std::string_view("AB>RESULT,B>PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,LOOP_INFO\n"
                                   "PASS,Pass_1,FAIL_PATH,3,i=0\nEXCEPTION,Pass_2,p,4.0,i=1\nFAIL,Pass_3,p,5,\n")))
          .value();
  ASSERT_EQ(std::pair(checks.exceptions.size(), checks.failures.size()), std::pair(size_t{1}, size_t{1}));
  EXPECT_EQ(std::pair(checks.exceptions[0].path_magic, LoopsText(checks.exceptions[0].loops)),
            std::pair(int64_t{4}, std::string("i=1")));
  EXPECT_EQ(checks.failures[0].phase, "Pass_3");
}

}  // namespace
}  // namespace dumpdiff::testing
