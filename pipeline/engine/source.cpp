#include "pipeline/engine/source.h"

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/judge/repeats.h"

namespace dumpdiff {
namespace {

class EmptySource : public Source {
 public:
  using Source::Source;

  Plan Group() override { return {}; }
  void DecodeAndPair(Item& /*item*/) override {}
};

}  // namespace

bool FlowContext::Selects(const std::string& name) const {
  return only.empty() || std::ranges::any_of(only, [&](const std::string& glob) {
           return MatchesGlob(glob, name) ||
                  (glob.find("\\x") != std::string::npos && MatchesGlob(glob, Printable(name)));
         });
}

std::optional<Pair> Source::PairAgain(size_t number, const std::string* name) {
  Item item{number, true};
  Map(item);
  DecodeAndPair(item);
  for (Pair& pair : item.pairs) {
    if (name != nullptr && pair.labels.name != *name) continue;
    if (const Result<TensorPair> sides =
            pair.executions.empty() ? Fail("no repeats") : MajorityAndDissent(pair.executions)) {
      pair.golden = sides->golden;
      pair.tested = sides->tested;
    }
    if (pair.golden && pair.tested) return std::move(pair);
  }
  return std::nullopt;
}

std::optional<TensorPair> Source::Reload(const Row& row) {
  const std::optional<Pair> pair = PairAgain(row.item, &row.name);
  if (!pair) return std::nullopt;
  const Ruling ruling = context->judge.RulingFor(*pair, pair->golden->view.type, pair->tested->view.type);
  return TensorPair{*pair->golden, *pair->tested, ruling.rule};
}

std::vector<size_t> NeighboursOf(size_t item, size_t reach, size_t items) {
  std::vector<size_t> neighbours;
  for (size_t distance = 1; distance <= reach; ++distance) {
    if (item >= distance) neighbours.push_back(item - distance);
    if (item + distance < items) neighbours.push_back(item + distance);
  }
  return neighbours;
}

std::unique_ptr<Source> MakeEmptySource(const std::string& name) { return std::make_unique<EmptySource>(name); }

std::unique_ptr<Source> MakeOneRowSource(const std::string& name, Obstacle obstacle) {
  std::unique_ptr<Source> source = MakeEmptySource(name);
  source->troubles.push_back(Pair::OfRun(name, std::move(obstacle), "run"));
  return source;
}

std::unique_ptr<Source> MakeOneRowSource(const Source& original, Obstacle obstacle) {
  std::unique_ptr<Source> source = MakeOneRowSource(original.findings.name, std::move(obstacle));
  source->findings = original.findings;
  source->history = original.history;
  source->context = original.context;
  return source;
}

}  // namespace dumpdiff
