#include "pipeline/sources/pypto/loop_lookup.h"

#include <algorithm>
#include <mutex>

namespace dumpdiff {
namespace {

std::vector<std::string> LoopNames(const Loops& loops) {
  std::vector<std::string> names;
  names.reserve(loops.size());
  for (const LoopValue& loop : loops) names.push_back(loop.name);
  return names;
}

std::string LoopValuesKey(const Loops& loops, const std::vector<std::string>& names) {
  std::string key;
  for (const std::string& name : names) key.append(std::to_string(LoopValueOf(loops, name).value_or(0))) += ',';
  return key;
}

}  // namespace

LoopLookup::LoopLookup(const std::vector<Loops>& loop_sets) : loop_sets_(loop_sets) {
  for (uint32_t set = 0; set < loop_sets.size(); ++set) sets_by_names_[LoopNames(loop_sets[set])].push_back(set);
}

const std::vector<LoopLookup::Projection>& LoopLookup::ProjectionsFor(const NameSet& names) const {
  {
    const std::shared_lock reading(mutex_);
    if (const auto found = projections_.find(names); found != projections_.end()) return found->second;
  }
  std::vector<Projection> projections;
  for (const auto& [index_names, sets] : sets_by_names_) {
    Projection projection;
    std::set_intersection(names.begin(), names.end(), index_names.begin(), index_names.end(),
                          std::back_inserter(projection.shared));
    if (projection.shared.empty()) continue;
    for (const uint32_t set : sets) projection.sets[LoopValuesKey(loop_sets_[set], projection.shared)].push_back(set);
    projections.push_back(std::move(projection));
  }
  const std::unique_lock writing(mutex_);
  return projections_.try_emplace(names, std::move(projections)).first->second;
}

LoopLookup::Fit LoopLookup::Find(const Loops& loops) const {
  Fit fit;
  for (const Projection& projection : ProjectionsFor(LoopNames(loops))) {
    const auto found = projection.sets.find(LoopValuesKey(loops, projection.shared));
    if (found == projection.sets.end()) continue;
    fit.agreeing.insert(fit.agreeing.end(), found->second.begin(), found->second.end());
    if (loop_sets_[found->second.front()] == loops) fit.exact = found->second.front();
  }
  return fit;
}

}  // namespace dumpdiff
