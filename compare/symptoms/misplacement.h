// Ideas in which the golden's own values are in the wrong places. Each is a map from an index to its source.
#pragma once

#include "compare/symptoms/hypothesis.h"

namespace dumpdiff {

inline constexpr int64_t kNoSource = -1;  // the idea does not say what the element holds

class Misplacements {
 public:
  Misplacements(const Evidence& seen, Contest& contest) : evidence(seen), golden_at(seen.golden), contest_(contest) {}

  // Whether the map holds for the probes. They are taken in a scattered order, so that the first two refute most maps.
  template <typename Map>
  bool IsPromising(const Map& source_of) const {
    const size_t count = evidence.probes.size();
    size_t hits = 0;
    size_t misses = 0;
    for (size_t i = 0, place = count / 2; i < count; ++i, place = (place + 37) % count) {
      const Probe& probe = evidence.probes[place];
      const int64_t source = source_of(probe.index);
      if (source == kNoSource) continue;
      ++(evidence.Accounts(golden_at(source), probe) ? hits : misses);
      if (misses > 1 + hits / 4) return false;
    }
    return 4 * hits > count && hits >= 2;
  }

  // Enters a promising map, if chance could not have made one of about `rivals` such maps fit.
  bool Enter(Symptom symptom, std::string words, const std::function<int64_t(int64_t)>& source_of, double rivals);

  template <typename Map, typename Words>
  bool Try(Symptom symptom, const Map& source_of, double rivals, const Words& words) {
    return IsPromising(source_of) && Enter(symptom, words(), source_of, rivals);
  }

  // Probes with large values, which are rare and so suggest few sources: one from each of `count` parts of the region.
  std::vector<Probe> Anchors(size_t count) const;
  double SurpriseOfAMatch();
  Contest& Rivals() { return contest_; }

  const Evidence& evidence;
  const ElementReader golden_at;

 private:
  Contest& contest_;
  std::optional<double> surprise_;
};

// Each returns whether an idea held.
bool TryAxisOrders(Misplacements& search);  // swapped axes, NZ order, interleaving
bool TryRepeatsAlongAxes(Misplacements& search);
bool TryMirrorsAlongAxes(Misplacements& search);  // reversed, or swapped in pairs

// Where in the golden a wrong element's value is to be found.
struct Sighted {
  Probe anchor;
  std::vector<int64_t> sources;
};

std::vector<Sighted> SearchGolden(const Misplacements& search, const std::vector<Probe>& anchors);
bool TryShifts(Misplacements& search, std::span<const Sighted> sightings);
bool TryWrongStrides(Misplacements& search, std::span<const Sighted> sightings);
// For copies and permutations that follow no simple rule.
bool TryFreeMoves(Misplacements& search, std::span<const Sighted> sightings);

}  // namespace dumpdiff
