#include "pipeline/engine/source.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

class OneRowSource : public Source {
 public:
  OneRowSource(std::string name, Obstacle obstacle) : Source(std::move(name)), obstacle_(std::move(obstacle)) {}

  Plan Group() override { return {.items = 1}; }
  void DecodeAndPair(Item& item) override { item.pairs.push_back(Pair::Obstructed(findings.name, obstacle_, "run")); }

 private:
  Obstacle obstacle_;
};

}  // namespace

bool FlowContext::Selects(const std::string& name) const {
  return only.empty() || std::ranges::any_of(only, [&](const std::string& glob) { return MatchesGlob(glob, name); });
}

std::optional<TensorPair> Source::Reload(const Row& row) {
  Item item{row.item};
  Map(item);
  DecodeAndPair(item);
  for (const Pair& pair : item.pairs) {
    if (pair.labels.name == row.name && pair.golden && pair.tested) return TensorPair{*pair.golden, *pair.tested};
  }
  return std::nullopt;
}

std::unique_ptr<Source> MakeOneRowSource(std::string name, Obstacle obstacle) {
  return std::make_unique<OneRowSource>(std::move(name), std::move(obstacle));
}

}  // namespace dumpdiff
