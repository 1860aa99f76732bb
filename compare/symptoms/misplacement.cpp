#include "compare/symptoms/misplacement.h"

#include <bit>

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

bool IsInGoldensRange(double value, const Evidence& evidence) {
  const SideTotals& golden = evidence.statistics.golden;
  const double slack = evidence.slack.At(std::abs(value));
  return value >= golden.min - slack && value <= golden.max + slack;
}

// A value from elsewhere is at least about as far off as a neighbour's would be.
bool IsAsFarOffAsNeighbours(const Misplacements& search) {
  const Evidence& evidence = search.evidence;
  const Shape& shape = evidence.golden.shape;
  const Shape strides = RowMajorStrides(shape);
  const int64_t count = evidence.golden.Count();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    size_t nearer = 0;
    for (const Probe& probe : evidence.probes) {
      const int64_t neighbour = probe.index + (probe.index + strides[axis] < count ? strides[axis] : -strides[axis]);
      nearer += 3 * std::abs(probe.Error()) < std::abs(search.golden_at(neighbour) - probe.golden) ? 1 : 0;
    }
    if (3 * nearer < 2 * evidence.probes.size()) return true;
  }
  return false;
}

// Leaves the sightings that it made in `kept`.
bool TryMaps(Misplacements& search, bool only_goldens_values, std::vector<Sighted>* kept = nullptr) {
  if (only_goldens_values && (TryAxisOrders(search) || TryRepeatsAlongAxes(search))) return true;
  if (search.evidence.location.wrong < 4) return false;
  std::vector<Sighted> sightings = SearchGolden(search, search.Anchors(3));
  if (TryShifts(search, sightings) || TryWrongStrides(search, sightings)) return true;
  if (kept != nullptr) *kept = std::move(sightings);
  return only_goldens_values && TryMirrorsAlongAxes(search);
}

// The same evidence, as if the patch were the whole tensor. It holds all of the sample but strays.
Evidence FramedBy(const Patch& frame, const TensorView& golden, const TensorView& tested, const Evidence& whole) {
  Evidence framed{golden, tested, whole.statistics, whole.scale, whole.location};
  framed.sampled = whole.sampled;
  framed.moments = whole.moments;
  framed.rounding = whole.rounding;
  framed.slack = whole.slack;
  const auto add = [&](Probe element, std::vector<Probe>& to) {
    int64_t rest = std::exchange(element.index, 0);
    for (int64_t axis = std::ssize(frame) - 1, stride = 1; axis >= 0; stride *= golden.shape[axis--]) {
      const int64_t place = rest % whole.golden.shape[axis] - frame[axis].begin;
      if (place < 0 || place % frame[axis].step != 0 || place / frame[axis].step >= golden.shape[axis]) return;
      element.index += place / frame[axis].step * stride;
      rest /= whole.golden.shape[axis];
    }
    to.push_back(element);
  };
  for (const Probe& element : whole.sample) add(element, framed.sample);
  for (const Probe& element : whole.probes) add(element, framed.probes);
  return framed;
}

// What went wrong in one block, such as a transposition, follows that block's own indices.
bool TryInsideRegion(const Evidence& evidence, bool only_goldens_values, Contest& contest) {
  const Patch frame = BoundsOf(evidence.location.region);
  if (VolumeOf(frame) == evidence.golden.Count()) return false;
  const TensorView golden = ViewOf(evidence.golden, frame);
  const TensorView tested = ViewOf(evidence.tested, frame);
  const Evidence framed = FramedBy(frame, golden, tested, evidence);
  Contest inside(framed);
  Misplacements search(framed, inside);
  if (framed.probes.empty() || !TryMaps(search, only_goldens_values)) return false;
  contest.Adopt(inside);
  return true;
}

}  // namespace

bool Misplacements::Enter(Symptom symptom, std::string words, const std::function<int64_t(int64_t)>& source_of,
                          double rivals) {
  constexpr double kLeastSurprise = 6;
  int64_t sourced = 0;
  int64_t hits = 0;
  for (const Probe& element : evidence.sample) {
    const int64_t source = element.wrong ? source_of(element.index) : kNoSource;
    sourced += source == kNoSource ? 0 : 1;
    hits += source != kNoSource && evidence.Accounts(golden_at(source), element) ? 1 : 0;
  }
  if (8 * hits < 7 * sourced || static_cast<double>(hits) * SurpriseOfAMatch() < kLeastSurprise + 2 * std::log(rivals))
    return false;
  return contest_.Enter({symptom, std::move(words), [&](const Probe& element) {
                           const int64_t source = source_of(element.index);
                           return source == kNoSource ? element.tested : golden_at(source);
                         }});
}

std::vector<Probe> Misplacements::Anchors(size_t count) const {
  const std::span<const Probe> probes = evidence.probes;
  const double usual = evidence.moments.golden_mean * evidence.moments.unit;
  const auto rarity = [&](const Probe& probe) {
    return probe.tested != 0 && IsInGoldensRange(probe.tested, evidence) ? std::abs(probe.tested - usual) : -1;
  };
  std::vector<Probe> anchors;
  for (size_t part = 0; part < count; ++part) {
    const size_t first = probes.size() * part / count;
    const std::span<const Probe> some = probes.subspan(first, probes.size() * (part + 1) / count - first);
    if (some.empty()) continue;
    const Probe& rarest = *std::ranges::max_element(some, {}, rarity);
    if (rarity(rarest) >= 0) anchors.push_back(rarest);
  }
  return anchors;
}

double Misplacements::SurpriseOfAMatch() {
  if (!surprise_) surprise_ = dumpdiff::SurpriseOfAMatch(evidence);
  return *surprise_;
}

std::vector<Sighted> SearchGolden(const Misplacements& search, const std::vector<Probe>& anchors) {
  // A value that is common in a huge tensor is sought near its anchor, and at the start, where a lost offset leads.
  constexpr size_t kMostSources = 2048;
  const Evidence& evidence = search.evidence;
  std::vector<Sighted> sightings;
  sightings.reserve(anchors.size());
  for (const Probe& anchor : anchors) sightings.push_back({anchor});
  const auto keep_likeliest = [](Sighted& sighted) {
    const auto remoteness = [&](int64_t source) { return std::min(source, std::abs(source - sighted.anchor.index)); };
    std::nth_element(sighted.sources.begin(), sighted.sources.begin() + kMostSources, sighted.sources.end(),
                     [&](int64_t a, int64_t b) { return std::pair(remoteness(a), a) < std::pair(remoteness(b), b); });
    sighted.sources.resize(kMostSources);
  };
  const std::array<FlatRange, 1> everything = {{{0, anchors.empty() ? 0 : evidence.golden.Count()}}};
  std::array<uint64_t, kBlockElements / 64> marks{};
  WalkAlignedValues(evidence.golden, evidence.golden, everything, [&](const ValueBlock& block) {
    for (Sighted& sighted : sightings) {
      const double value = sighted.anchor.tested;
      MarkNear(block.golden, value, (evidence.rounding.At(std::abs(value)) + evidence.slack.At(std::abs(value))) / 2,
               marks.data());
      for (size_t word = 0; word * 64 < block.golden.size(); ++word) {
        for (uint64_t bits = marks[word]; bits != 0; bits &= bits - 1)
          sighted.sources.push_back(block.first + static_cast<int64_t>(word * 64) + std::countr_zero(bits));
      }
      if (sighted.sources.size() > 2 * kMostSources) keep_likeliest(sighted);
    }
    return true;
  });
  return sightings;
}

void TryMisplacements(const Evidence& evidence, Contest& contest) {
  if (contest.Winner() || evidence.location.wrong < 2) return;
  // Shifts and wrong strides also bring in what lay beside the tensor.
  const SideTotals& tested = evidence.statistics.tested;
  const auto is_goldens = [&](Wide value) {
    return value == 0 || IsInGoldensRange(static_cast<double>(value), evidence);
  };
  const bool only_goldens_values = is_goldens(tested.min) && is_goldens(tested.max);
  Misplacements search(evidence, contest);
  if ((!only_goldens_values && std::abs(evidence.moments.Correlation()) > 0.6) || !IsAsFarOffAsNeighbours(search))
    return;
  std::vector<Sighted> sightings;
  if (TryInsideRegion(evidence, only_goldens_values, contest) || TryMaps(search, only_goldens_values, &sightings))
    return;
  if (only_goldens_values) TryFreeMoves(search, sightings);
}

}  // namespace dumpdiff
