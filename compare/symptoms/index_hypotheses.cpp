// Ideas in which the index of one axis is wrong. An anchor's value is sought along that axis, and each find suggests a
// few rules: if row 37 holds the values of row 5, then every row may hold row 5, or its own index modulo 32.
#include <fmt/core.h>

#include <bit>

#include "compare/symptoms/misplacement.h"

namespace dumpdiff {
namespace {

constexpr int64_t kLongestLineSearched = int64_t{1} << 16;
constexpr size_t kMostFindsFollowed = 64;

// The element at index `at` of an axis has the value of that at `from`.
struct Find {
  size_t axis;
  int64_t extent;
  int64_t stride;
  int64_t at;
  int64_t from;

  template <typename Rule, typename Words>
  bool Try(Symptom symptom, Misplacements& search, Rule rule, Words words) const {
    const auto source_of = [&](int64_t index) {
      const int64_t own = index / stride % extent;
      const int64_t other = rule(own);
      return other < extent ? index + (other - own) * stride : kNoSource;
    };
    return search.Try(symptom, source_of, static_cast<double>(extent),
                      [&] { return words(AxisWords(axis, search.evidence.golden.shape.size())); });
  }
};

template <typename Follow>
bool ForEachFind(Misplacements& search, Follow follow) {
  const Evidence& evidence = search.evidence;
  const Shape& shape = evidence.golden.shape;
  const Shape strides = RowMajorStrides(shape);
  for (const Probe& anchor : search.Anchors(2)) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Find find{axis, shape[axis], strides[axis], anchor.index / strides[axis] % shape[axis], 0};
      size_t followed = 0;
      for (; find.from < std::min(find.extent, kLongestLineSearched) && followed < kMostFindsFollowed; ++find.from) {
        const double value = search.golden_at(anchor.index + (find.from - find.at) * find.stride);
        if (find.from == find.at || !evidence.Accounts(value, anchor)) continue;
        if (follow(find)) return true;
        ++followed;
      }
    }
  }
  return false;
}

bool TryRepeats(const Find& find, Misplacements& search) {
  const auto attempt = [&](auto rule, auto words) { return find.Try(Symptom::kRepeated, search, rule, words); };
  if (attempt([&](int64_t /*own*/) { return find.from; },
              [&](const std::string& lines) { return fmt::format("the {} all repeat number {}", lines, find.from); })) {
    return true;
  }
  const int64_t back = find.at - find.from;
  for (int64_t times = 1; back > 0 && times * (find.from + 1) <= back && times <= 1024; ++times) {
    const int64_t period = back / times;
    if (back % times == 0 && period > 1 &&
        attempt([&](int64_t own) { return own % period; },
                [&](const std::string& lines) { return fmt::format("the {} repeat the first {}", lines, period); })) {
      return true;
    }
  }
  for (int64_t group = 2; back > 0 && group <= 256; group = group < 8 ? group + 1 : 2 * group) {
    if (find.from == find.at - find.at % group &&
        attempt(
            [&](int64_t own) { return own - own % group; },
            [&](const std::string& lines) { return fmt::format("every {} {} repeat their first", group, lines); })) {
      return true;
    }
    if (find.from == find.at / group && attempt([&](int64_t own) { return own / group; },
                                                [&](const std::string& lines) {
                                                  return fmt::format("each of the first {} is repeated {} times", lines,
                                                                     group);
                                                })) {
      return true;
    }
  }
  return false;
}

bool TryMirrors(const Find& find, Misplacements& search) {
  const auto attempt = [&](auto rule, auto words) { return find.Try(Symptom::kPermuted, search, rule, words); };
  if (find.at + find.from + 1 == find.extent &&
      attempt([&](int64_t own) { return find.extent - 1 - own; },
              [](const std::string& lines) { return fmt::format("the {} are in reverse order", lines); })) {
    return true;
  }
  const auto flipped = static_cast<uint64_t>(find.at ^ find.from);
  if (!std::has_single_bit(flipped) && !std::has_single_bit(flipped + 1)) return false;
  // A part that only repeats its neighbour follows the same rule, but the neighbour is right.
  const ElementReader tested_at(search.evidence.tested);
  const auto is_mutual = [&](const Probe& probe) {
    const int64_t own = probe.index / find.stride % find.extent;
    const auto other = static_cast<int64_t>(own ^ flipped);
    return other >= find.extent || search.evidence.Accounts(tested_at(probe.index + (other - own) * find.stride),
                                                            {0, probe.tested, probe.golden});
  };
  if (!is_mutual(search.evidence.probes.front()) || !is_mutual(search.evidence.probes.back())) return false;
  return attempt([&](int64_t own) { return static_cast<int64_t>(own ^ flipped); },
                 [&](const std::string& lines) {
                   if (flipped == 1) return fmt::format("neighbouring {} are swapped", lines);
                   return std::has_single_bit(flipped)
                              ? fmt::format("neighbouring blocks of {} {} are swapped", flipped, lines)
                              : fmt::format("every {} {} are in reverse order", flipped + 1, lines);
                 });
}

}  // namespace

bool TryRepeatsAlongAxes(Misplacements& search) {
  return ForEachFind(search, [&](const Find& find) { return TryRepeats(find, search); });
}

bool TryMirrorsAlongAxes(Misplacements& search) {
  return ForEachFind(search, [&](const Find& find) { return TryMirrors(find, search); });
}

}  // namespace dumpdiff
