#include <filesystem>

#include "formats/tensor_files/tensor_writer.h"
#include "tests/support/browser.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::StartsWith;

class Investigation : public Page {
 protected:
  void WriteMatrix(const std::string& name, const std::vector<double>& values, int64_t columns) {
    CreateFolder(ParentPath(dir_ / name));
    WriteNpy(dir_ / name, MakeTensor(ElementType::kFloat32, {std::ssize(values) / columns, columns}, values).view);
  }
  void RemoveFiles(const std::string& folder, const std::string& glob, size_t kept = 0) {
    const std::vector<std::string> paths = FindFiles(dir_ / folder, glob);
    for (const std::string& path : std::span(paths).subspan(kept)) std::filesystem::remove(path);
  }
  std::string Header() const { return Evaluate("return texts('header');"); }
};

TEST_F(Investigation, EveryCauseKeepsItsWorstRowsAmongSixtyThousandFailures) {
  const Tensor golden = MakeTensor(ElementType::kFloat32, {1, 4}, {1, 2, 3, 4});
  std::vector<Tensor> wrong;
  std::vector<NamedView> goldens;
  std::vector<NamedView> testeds;
  for (const std::vector<double>& values :
       {std::vector<double>{-1, -2, -3, -4}, {-100, -200, -300, -400}, {0, 0, 0, 0}, {1, 2, 3, NAN}})
    wrong.push_back(MakeTensor(ElementType::kFloat32, {1, 4}, values));
  const Tensor large = MakeTensor(ElementType::kFloat32, {1, 4}, {100, 200, 300, 400});
  for (int i = 0; i < 60000; ++i) {
    const int kind = std::max(i - 59996, 0);
    goldens.push_back({fmt::format("t{}", i), (kind == 1 ? large : golden).view});
    testeds.push_back({goldens.back().name, wrong[kind].view});
  }
  WriteSafetensors(dir_ / "g", goldens);
  WriteSafetensors(dir_ / "t", testeds);
  Dumpdiff(dir_, {"diff", "g", "t"});
  EXPECT_LT(std::filesystem::file_size(dir_ / "dumpdiff-out/report.html"), 10'000'000);
  EXPECT_EQ(Evaluate("return [column('name').slice(0, 3), column('max_abs')[0]].join(' ');", "#sort=-max_abs"),
            "t59999,t59997,t0 not finite");
  EXPECT_THAT(
      Evaluate("return [texts('.left-out'), texts('.cause a')].join();"),
      MatchesRegex(".* of 60,000 failures.*Show the worst [0-9,]+ of its 59,998 rows.*Show its row.*Show its row.*"));
}

TEST_F(Investigation, CausesRowsAndTasksLeadToEachOtherThroughTheAddress) {
  WriteDemo(dir_, "run", {"--fault", "scaled:matmul0:1:1", "--fault", "negated:add0:2:0"});
  Dumpdiff(dir_, {"verify", "run"});
  EXPECT_EQ(Evaluate(R"(
      follow('#cause-2 a', 'Show');
      const found = [location.hash, distinct(column('cause')), document.activeElement.id];
      all('#rows .opener')[0].click();
      follow('.opened a', 'cause 2');
      found.push(document.activeElement.id);
      press(all('.timeline')[0], 'ArrowRight');
      found.push(texts('.wide .readout a'));
      follow('.wide .readout a', 'its rows');
      return [...found, distinct(column('core')).length, column('role').includes('origin')].join(' ');)"),
            "#cause=2&amp;go=rows 2 rows cause-2 its rows,cause 1 1 true");
  const std::string address = Evaluate(R"(
      for (const [label, value] of [['role', 'origin'], ['opcode', 'ADD']]) {
        all(`#rows [aria-label=${label}]`)[0].value = value;
        all(`#rows [aria-label=${label}]`)[0].dispatchEvent(new Event('input'));
      }
      all('#rows .opener')[0].click();
      return location.hash.replaceAll('&', ' ');)");
  std::string sent = address;
  std::ranges::replace(sent, ' ', '&');
  EXPECT_EQ(
      Evaluate("return [texts('#rows .controls span'), all('.opened').length, column('source line')[0]].join(' ');",
               sent),
      "1 of 180 1 network.py:6");
}

TEST_F(Investigation, TheTableFitsTheWindowWithEveryColumn) {
  for (const char* run : {"root/a long name of a run/with folders", "root/b"})
    WriteDemo(dir_, run, {"--fault", "scaled:matmul0:1:1"});
  Dumpdiff(dir_, {"sweep", "root", "--out", "before"});
  WriteDemo(dir_, "root/c");
  Dumpdiff(dir_, {"sweep", "root", "--baseline", "before"});
  EXPECT_EQ(
      Evaluate("return [document.documentElement.scrollWidth <= innerWidth, innerWidth, texts('#rows th')].join(' ');"),
      "true 1280 verdict,run,name,kernel,opcode,core,source line,role,change,cause,max_abs,where,finding");
}

TEST_F(Investigation, ACauseOfSeveralRunsSaysWhoseTraitsAndExampleItShowsAndItsNights) {
  for (const int night : {0, 1, 2}) {
    std::filesystem::remove_all(dir_ / "root");
    const std::string number = std::to_string(night);
    WriteDemo(dir_, "root/a", {"--night", number, "--fault", night > 0 ? "negated:add0:1" : "scaled:scale0:3:0"});
    WriteDemo(dir_, "root/b", {"--night", number, "--fault", night > 1 ? "negated:add0:2" : "scaled:scale0:3:0"});
    Dumpdiff(dir_, {"sweep", "root", "--baseline", "dumpdiff-out"});
  }
  const std::string card =
      Evaluate("follow('.news a', 'b: '); return [document.activeElement.id, texts('#cause-1')].join(' ');");
  EXPECT_THAT(card,
              MatchesRegex("cause-1 .*in 2 runs.*failed on 2 of the last 3 nights.*in b: only where loop_idx_step=2.*"
                           "Example from b: .*dumpdiff verify root/b .*"));
}

TEST_F(Investigation, RunsThatWereHardlyComparedOrAreLostAreNotShownAsPassing) {
  for (const char* run : {"root/gone", "root/hardly", "root/whole"})
    WriteDemo(dir_, run,
              run[5] == 'g' ? std::vector<std::string>{"--steps", "1", "--fault", "negated:add0"}
                            : std::vector<std::string>{});
  Dumpdiff(dir_, {"sweep", "root", "--out", "before"});
  std::filesystem::remove_all(dir_ / "root/gone");
  RemoveFiles("root/hardly", "*.tdump", 3);
  Dumpdiff(dir_, {"sweep", "root", "--baseline", "before"});
  EXPECT_THAT(Evaluate("return [texts('#runs td:nth-child(-n+2)'), texts('.news li')[0]].join(' ');", "#runs.sort=run"),
              StartsWith("gone,LOST,hardly,INCOMPLETE,whole,PASS Lost: gone"));
}

TEST_F(Investigation, ATaskWhoseOutputWasNotComparedIsNotCalledRight) {
  WriteDemo(dir_, "run");
  RemoveFiles("run", "*_output0.tdump");
  Dumpdiff(dir_, {"verify", "run"});
  EXPECT_EQ(Evaluate(R"(const {tasks} = JSON.parse(texts('#data')[0]).runs[0].timelines[0];
                        return distinct(tasks.filter((_, i) => i % 4 === 3).map((mark) => MARKS[mark].words));)"),
            "not compared");
}

TEST_F(Investigation, APassSaysWhatMadeItSoAndAThreeWayResultItsRule) {
  const std::vector<double> values = NormalValues(256, 1);
  for (const char* name : {"g/a.npy", "g/b.npy", "t/a.npy"}) WriteMatrix(name, values, 16);
  WriteMatrix("t/b.npy", Mapped(values, [](double x) { return -x; }), 16);
  dir_.Write("rules.toml", "[[waiver]]\nname = 'b'\nreason = 'known'\nexpires = 2999-01-01\n");
  Dumpdiff(dir_, {"diff", "g", "t", "--out", "before"});
  for (const auto& [flags, words] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"--only", "a"}, "only the rows of --only a count"},
           {{"--rules", "rules.toml"}, "waivers cover 1 failure"},
           {{"--benchmark", "t"}, "rule three-way"}}) {
    EXPECT_EQ(Dumpdiff(dir_, {"diff", "g", "t", flags[0], flags[1]}).status, 0);
    EXPECT_THAT(Header(), HasSubstr(words));
  }
  WriteMatrix("t/a.npy", Mapped(values, [](double x) { return x + 1e-6; }), 16);
  EXPECT_EQ(Dumpdiff(dir_, {"diff", "g", "t", "--baseline", "before", "--fail-on", "new"}).status, 0);
  EXPECT_THAT(Header(), HasSubstr("--fail-on new lets 1 known failure pass"));
}

TEST_F(Investigation, HeatMapsThatHaveNoRoomAreCounted) {
  const std::vector<double> values = NormalValues(size_t{4} * 128 * 128, 1);
  for (int number = 0; number < 60; ++number) {
    const std::vector<double> noise = NormalValues(values.size(), 2 + number, 0.01);
    size_t i = 0;
    CreateFolder(dir_ / fmt::format("cases/{}", number));
    for (const std::string side : {"cpu", "npu"}) {
      WriteNpy(dir_ / fmt::format("cases/{}/{}_out.npy", number, side),
               MakeTensor(ElementType::kFloat16, {1, 4, 128, 128},
                          Mapped(values, [&](double x) { return side == "cpu" ? x : x + noise[i++]; }))
                   .view);
    }
  }
  Dumpdiff(dir_, {"cases", "--dump_dir", "cases"});
  EXPECT_THAT(Evaluate("return texts('.left-out');"), HasSubstr("of 60 heat maps"));
}

TEST_F(Investigation, AHeatMapTellsValuesOutlinesWhereAndKeepsItsContrastBesideAHugeValue) {
  std::vector<double> values = NormalValues(size_t{32} * 32, 1);
  WriteMatrix("g.npy", values, 32);
  values[32 * 3 + 5] = 0x1p100;
  WriteMatrix("t.npy", values, 32);
  Dumpdiff(dir_, {"diff", "g.npy", "t.npy"});
  EXPECT_THAT(
      Evaluate(R"(
      const map = all('.heat')[1], {left, top} = map.getBoundingClientRect();
      const pixels = (...box) => new Uint32Array(map.getContext('2d').getImageData(...box).data.buffer);
      map.dispatchEvent(new MouseEvent('mousemove', {clientX: left + 33, clientY: top + 21}));
      const found = [texts('.cause .readout')];
      press(map, 'ArrowDown');
      return [...found, texts('.cause .readout'), distinct(pixels(0, 0, 192, 192)).length > 100, pixels(29, 21, 1, 1)[0].toString(16),
              texts('.plot')[1]].join(' | ');)"),
      MatchesRegex(
          R"(\[3,5\] golden .*, tested 1.267.e\+30, error 1.27e\+30 \| \[4,5\] .* \| true \| ffe0b700 \| 031031.*≥ .*)"));
}

TEST_F(Investigation, TheWorstElementsAreThoseOfTheWholeTensor) {
  std::vector<double> values(size_t{1024} * 1024, 1);
  WriteMatrix("g.npy", values, 1024);
  values.front() = 2;
  values[values.size() - 2] = NAN;
  values.back() = 9;
  WriteMatrix("t.npy", values, 1024);
  Dumpdiff(dir_, {"diff", "g.npy", "t.npy"});
  EXPECT_EQ(Evaluate("return texts('figure td:first-child');"), "[1023,1022],[1023,1023],[0,0]");
}

}  // namespace
}  // namespace dumpdiff::testing
