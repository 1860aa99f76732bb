#include "pipeline/engine/source.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

class OneRowSource : public Source {
 public:
  explicit OneRowSource(Row row) : row_(std::move(row)) {}
  std::string Name() const override { return row_.name; }
  Result<Plan> Prepare(const Judge& /*judge*/, RunSummary& /*summary*/) override { return Plan{.items = 1}; }
  uint64_t Compare(size_t /*item*/, const Judge& /*judge*/, std::vector<Row>& rows) override {
    rows.push_back(row_);
    return 0;
  }

 private:
  Row row_;
};

}  // namespace

std::string StableRunName(std::string_view run) {
  std::string stable;
  while (!run.empty()) {
    const std::string part(TakeUntil('/', run));
    if (part != "." && !MatchesGlob("output_[0-9]*_[0-9]*_*", part)) stable = JoinPath(stable, part);
  }
  std::replace(stable.begin(), stable.end(), '|', '!');  // which ends the run's part of a key
  return stable;
}

std::unique_ptr<Source> MakeOneRowSource(std::string name, Verdict verdict, std::string reason) {
  return std::make_unique<OneRowSource>(
      Row{.name = std::move(name), .verdict = verdict, .reason = std::move(reason), .key = "run"});
}

}  // namespace dumpdiff
