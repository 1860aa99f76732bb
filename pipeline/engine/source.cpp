#include "pipeline/engine/source.h"

#include <algorithm>

#include "formats/text/strings.h"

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

std::optional<TensorPair> Source::Reload(const Row& row) {
  Item item{row.item};
  Map(item);
  DecodeAndPair(item);
  for (const Pair& pair : item.pairs) {
    if (pair.labels.name == row.name && pair.golden && pair.tested) return TensorPair{*pair.golden, *pair.tested};
  }
  return std::nullopt;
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
