#include <gmock/gmock.h>

#include <deque>
#include <filesystem>

#include "formats/tensor_files/tensor_writer.h"
#include "pipeline/job/run_job.h"
#include "tests/support/browser.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(Page, ShowsCausesWithPicturesAndATableThatFiltersAndSorts) {
  WriteDemo(dir_, "run", {"--fault", "scaled:matmul0:1:1"});
  Dumpdiff(dir_, {"verify", "run"});
  EXPECT_EQ(Evaluate(R"(
      const colours = (canvas) => new Set(new Uint32Array(
          canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size;
      const found = [texts('.badge'), texts('h2'), all('canvas').filter((canvas) => colours(canvas) > 2).length];
      all('#rows input')[0].value = 'INHERITED half';
      all('#rows input')[0].dispatchEvent(new Event('input'));
      const column = texts('#rows th').indexOf('max_abs');
      for (const click of [1, 2]) all('#rows th button')[column].click();
      const errors = texts(`#rows td:nth-child(${column + 1})`).map(Number);
      return [...found, texts('#rows .controls span'), errors.every((error, i) => i === 0 || error <= errors[i - 1])].join(' ');)"),
            "FAIL Causes,Timeline,Rows 5 3 of 180 true");
}

TEST_F(Page, SaysWhereInACauseAndInTheTable) {
  WriteDemo(dir_, "run", {"--fault", "fill:add0:1:1"});
  Dumpdiff(dir_, {"verify", "run"});
  EXPECT_EQ(Evaluate(R"(return [texts('p, li, dd').some((text) => text.includes('[:, 12:16]')),
                                texts('#rows td').includes('[:, 12:16]')];)"),
            "true,true");
}

TEST_F(Page, LeadsWithChangesAndKeepsNamesAsText) {
  const std::string name = "<!--<script><img src=x onerror=alert(1)>&\"'";
  WriteDemo(dir_, "root/plain");
  WriteDemo(dir_, "root/" + name + "</script>", {"--fault", "negated:add0:0:0"});
  Dumpdiff(dir_, {"sweep", "root", "--out", "before"});
  Dumpdiff(dir_, {"sweep", "root", "--baseline", "before"});
  EXPECT_EQ(Evaluate("return [texts('h2'), all('img').length, texts('#runs td')[0].length].join(' ');"),
            fmt::format("Changes,Causes,Runs,Timeline,Rows 0 {}", name.size() + 9));
}

TEST_F(Page, ChartsTheErrorOfARecordingWithItsOriginMarked) {
  const std::vector<double> values = NormalValues(256, 1);
  for (const double fault : {1.0, 1.5}) {
    std::deque<Tensor> tensors;
    std::vector<NamedView> views;
    for (const char* name : {"z.output.0", "y.output.0", "x.output.0", "w.output.0"}) {
      const double factor = views.size() < 2 ? 1 : fault;
      tensors.push_back(MakeTensor(ElementType::kFloat32, {256}, Mapped(values, [&](double x) { return factor * x; })));
      views.push_back({name, tensors.back().view});
    }
    WriteSafetensors(dir_ / (fault == 1 ? "g" : "t"), views);
  }
  Dumpdiff(dir_, {"diff", "g", "t", "--rule", "growth"});
  EXPECT_EQ(Evaluate("return [all('.curve circle').length, texts('.curve .named'), texts('.origin title')];"),
            "4,x.output.0,x.output.0: 0.5");
}

// Rows with the longest and most escaped text.
class ManyRows : public Source {
 public:
  Plan Group() override { return {100000}; }
  void DecodeAndPair(Item& item) override {
    constexpr std::array kKinds = {ObstacleKind::kNoGolden, ObstacleKind::kNotProduced, ObstacleKind::kDamaged};
    const std::string text(item.number < 8000 ? 500 : 5, '<');
    Pair& pair =
        item.pairs.emplace_back(Pair::Obstructed(text, {kKinds[item.number % 3], text}, std::to_string(item.number)));
    if (item.number % 4 == 0) pair.golden = pair.tested = MakeTensor(ElementType::kInt8, {1}, {1});
  }
};

// Ten kernels that fail one after the other, each worst in its last row.
class FailingKernels : public Source {
 public:
  Plan Group() override { return {60000}; }
  void DecodeAndPair(Item& item) override {
    const std::string name = std::to_string(item.number);
    item.pairs.push_back({{.name = name, .kernel = Kernel{item.number / 6000}, .key = name},
                          MakeTensor(ElementType::kInt32, {}, {0}),
                          MakeTensor(ElementType::kInt32, {}, {item.number % 6000 == 5999 ? 9.0 : 1.0})});
  }
};

TEST_F(Page, KeepsTheWorstRowOfEveryKernel) {
  JobPlan plan;
  plan.sources.push_back(std::make_unique<FailingKernels>());
  RunJob({.out = dir_ / "dumpdiff-out", .quiet = true}, std::move(plan));
  EXPECT_EQ(Evaluate("return [column('kernel').slice(0, 10), distinct(column('max_abs').slice(0, 10))].join(' ');"),
            "0,1,2,3,4,5,6,7,8,9 9");
}

TEST_F(Page, StaysSmallAndSaysWhatItLeftOut) {
  JobPlan plan;
  plan.sources.push_back(std::make_unique<ManyRows>());
  RunJob({.out = dir_ / "dumpdiff-out", .quiet = true}, std::move(plan));
  EXPECT_LT(std::filesystem::file_size(dir_ / "dumpdiff-out/report.html"), 10'000'000);
  EXPECT_THAT(Evaluate("return texts('.left-out');"), HasSubstr("of 100,000 rows"));
  EXPECT_THAT(ReadWholeFile(dir_ / "dumpdiff-out/report.html"), Not(HasSubstr("http://")));
}

}  // namespace
}  // namespace dumpdiff::testing
