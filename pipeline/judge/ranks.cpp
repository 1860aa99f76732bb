#include "pipeline/judge/ranks.h"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "compare/measure.h"
#include "compare/range_decoder.h"
#include "compare/rules/objections.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "pipeline/judge/growth.h"
#include "pipeline/judge/judge.h"

namespace dumpdiff {
namespace {

using RankTensors = std::vector<RankTensor>;

constexpr ElementTest kNoLimit{Formula::kGoldenScaled, 0, 1e30};

// The RMS of the difference as a share of the first's.
double DistanceOf(const TensorView& from, const TensorView& to) {
  const Totals totals = Measure(from, to, kNoLimit);
  if (totals.UnsharedNonFinite() > 0) return HUGE_VAL;
  const Wide size = totals.golden_squares > 0 ? totals.golden_squares : totals.tested_squares;
  return totals.squared_error_sum == 0 ? 0 : static_cast<double>(std::sqrt(totals.squared_error_sum / size));
}

// The axis along which the ranks' extents add up to the whole's, if they are like it in all others.
std::optional<size_t> SlicedAxisOf(const Shape& whole, const RankTensors& ranks) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    int64_t extent = 0;
    const auto fits = [&](const RankTensor& rank) {
      Shape shape = rank.tensor.view.shape;
      if (shape.size() == whole.size()) extent += std::exchange(shape[axis], whole[axis]);
      return shape == whole;
    };
    if (std::ranges::all_of(ranks, fits) && extent == whole[axis]) return axis;
  }
  return std::nullopt;
}

Result<Tensor> Built(ElementType type, const Shape& shape, const RankTensors& ranks, const WindowFiller& fill) {
  const Result<Payload> payload =
      DecodeInWindows(ElementCount(shape) * BytesOf(type), [&](uint64_t offset, std::span<std::byte> window) {
        Status filled = fill(offset, window);
        for (const auto& [rank, tensor] : ranks) {
          if (tensor.storage) tensor.storage->DoneReading(tensor.view.Span());
        }
        return filled;
      });
  if (!payload) return Forward(payload);
  return Tensor::In(payload->storage, payload->bytes.data(), type, shape);
}

Result<Tensor> JoinedSlices(const Shape& shape, size_t axis, const RankTensors& ranks) {
  const ElementType type = ranks.front().tensor.view.type;
  const auto bytes = static_cast<int64_t>(BytesOf(type));
  const int64_t inner = RowMajorStrides(shape)[axis];
  return Built(type, shape, ranks, [&](uint64_t offset, std::span<std::byte> window) {
    for (int64_t done = 0; done < std::ssize(window) / bytes;) {
      auto [line, place] = std::div(static_cast<int64_t>(offset) / bytes + done, shape[axis] * inner);
      auto rank = ranks.begin();
      for (; place >= rank->tensor.view.shape[axis] * inner; ++rank) place -= rank->tensor.view.shape[axis] * inner;
      const int64_t length = rank->tensor.view.shape[axis] * inner;
      const int64_t count = std::min(length - place, std::ssize(window) / bytes - done);
      std::byte* to = window.data() + done * bytes;
      std::memmove(to, rank->tensor.view.Read(line * length + place, count, to), count * bytes);
      done += count;
    }
    return Status();
  });
}

Result<Tensor> SumOfRanks(const RankTensors& ranks) {
  const TensorView& some = ranks.front().tensor.view;
  const bool is_narrow = IsFloat(some.type) && BytesOf(some.type) <= 4;
  const size_t bytes = is_narrow ? sizeof(float) : sizeof(double);
  return Built(is_narrow ? ElementType::kFloat32 : ElementType::kFloat64, some.shape, ranks,
               [&](uint64_t offset, std::span<std::byte> window) {
                 const auto first = static_cast<int64_t>(offset / bytes);
                 std::vector<double> sums(window.size() / bytes);
                 for (const RankTensor& rank : ranks) {
                   RangeDecoder decoder(rank.tensor.view, first, first + std::ssize(sums));
                   for (size_t done = 0; done < sums.size(); done += kBlockElements) {
                     const size_t count = std::min<size_t>(kBlockElements, sums.size() - done);
                     const double* terms = decoder.Decode(first + static_cast<int64_t>(done), count);
                     for (size_t i = 0; i < count; ++i) sums[done + i] += terms[i];
                   }
                 }
                 for (size_t i = 0; i < sums.size(); ++i)
                   is_narrow ? StoreAt(&window[i * bytes], static_cast<float>(sums[i]))
                             : StoreAt(&window[i * bytes], sums[i]);
                 return Status();
               });
}

class Assembler {
 public:
  Assembler(Tensor whole, const RankTensors& ranks, bool are_golden)
      : whole_(std::move(whole)), ranks_(ranks), are_golden_(are_golden) {}

  Result<Tensor> Run() {
    const TensorView& first = ranks_.front().tensor.view;
    const auto all = [&](const auto& holds) {
      return std::ranges::all_of(ranks_, [&](const RankTensor& rank) { return holds(rank.tensor.view); });
    };
    if (!all([&](const TensorView& view) { return view.type == first.type; })) return AsMisfit();
    if (all([&](const TensorView& view) { return view.shape == whole_.view.shape; })) return AsCopiesOrTerms();
    const std::optional<size_t> axis = SlicedAxisOf(whole_.view.shape, ranks_);
    return axis ? AsSlices(*axis) : AsMisfit();
  }

  RankLayout layout;

 private:
  void AddShare(const RankTensor& rank, const Tensor& of_whole) {
    layout.shares.push_back(
        {rank.rank, are_golden_ ? TensorPair{rank.tensor, of_whole} : TensorPair{of_whole, rank.tensor}});
  }

  Tensor AsMisfit() {
    constexpr size_t kMostListed = 16;
    layout.words = fmt::format("no layout of the ranks fits: the whole is {}", ShapeText(whole_.view.shape));
    for (const auto& [rank, tensor] : std::span(ranks_).first(std::min(ranks_.size(), kMostListed)))
      layout.words += fmt::format(", {} has {} {}", rank, NameOf(tensor.view.type), ShapeText(tensor.view.shape));
    return ranks_.front().tensor;
  }

  Result<Tensor> AsSlices(size_t axis) {
    layout = {RankLayout::kSlices, fmt::format("slices of {} ranks, joined along axis {}", ranks_.size(), axis)};
    Box box = Box::Whole(whole_.view.shape);
    for (const RankTensor& rank : ranks_) {
      box.extent = rank.tensor.view.shape;
      AddShare(rank, whole_.Slice(box));
      box.offset[axis] += box.extent[axis];
    }
    return JoinedSlices(whole_.view.shape, axis, ranks_);
  }

  Result<Tensor> AsCopiesOrTerms() {
    constexpr double kNearEnoughForACopy = 0.3;
    std::vector<double> distances;
    for (const RankTensor& rank : ranks_) distances.push_back(DistanceOf(whole_.view, rank.tensor.view));
    const auto [nearest, furthest] = std::ranges::minmax_element(distances);
    const Tensor& first = ranks_.front().tensor;
    const bool are_alike = DistanceOf(first.view, ranks_.back().tensor.view) < kNearEnoughForACopy;
    if (*furthest > kNearEnoughForACopy) {
      Result<Tensor> sum = SumOfRanks(ranks_);
      if (!sum) return sum;
      const bool is_closer = DistanceOf(whole_.view, sum->view) < *nearest;
      if (is_closer || (*nearest > kNearEnoughForACopy && !are_alike)) {
        layout = {
            RankLayout::kPartialSums,
            fmt::format(fmt::runtime(is_closer ? "partial sums of {} ranks, added up{}"
                                               : "{} ranks that differ from each other, added up{}"),
                        ranks_.size(), are_alike ? ", which are alike, as after an all-reduce that averages" : "")};
        for (const RankTensor& rank : ranks_) layout.shares.push_back({rank.rank, {whole_, rank.tensor}});
        return sum;
      }
    }
    layout = {RankLayout::kCopies, fmt::format("a copy on each of {} ranks", ranks_.size())};
    for (const RankTensor& rank : ranks_) AddShare(rank, whole_);
    return ranks_[furthest - distances.begin()].tensor;
  }

  Tensor whole_;
  const RankTensors& ranks_;
  bool are_golden_;
};

// The rank whose term runs along the error of the sum, as one that is scaled does, or that has no finite term.
std::vector<std::string> WrongTerms(const RankLayout& layout, const TensorPair& sides) {
  const Totals of_sum = Measure(sides.golden.view, sides.tested.view, kNoLimit);
  std::vector<std::string> ranks;
  for (const auto& [rank, share] : layout.shares) {
    const Totals with_golden = Measure(share.tested.view, sides.golden.view, kNoLimit);
    const Wide along = Measure(share.tested.view, sides.tested.view, kNoLimit).dot - with_golden.dot;
    const Wide size = with_golden.golden_squares;
    const bool explains = along * along > 0.7 * size * of_sum.squared_error_sum && size > 0;
    if (explains || size == 0 || with_golden.golden.NonFinite() > with_golden.tested.NonFinite()) ranks.push_back(rank);
  }
  return ranks;
}

// Those that the rule rejects. Under `growth`, those with nearly the largest error.
std::vector<std::string> WrongShares(const RankLayout& layout, const Rule& rule) {
  std::vector<double> errors;
  for (const auto& [rank, share] : layout.shares) {
    const Statistics own = Measure(share.golden.view, share.tested.view, rule.test);
    const auto size = own.UnsharedNonFinite() > 0 ? HUGE_VAL : own.Rmse().value_or(0);
    errors.push_back(rule.name == kGrowthRuleName ? size : rule.Objection(own).empty() ? 0 : 1);
  }
  const double largest = std::ranges::max(errors);
  std::vector<std::string> ranks;
  for (size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] > 0 && 2 * errors[i] >= largest) ranks.push_back(layout.shares[i].rank);
  }
  return ranks;
}

}  // namespace

void AssembleRanks(const RankTensors& ranks, bool are_golden, Pair& pair) {
  Assembler assembler(are_golden ? *pair.tested : *pair.golden, ranks, are_golden);
  Result<Tensor> assembled = assembler.Run();
  for (const RankTensor& rank : ranks) {
    if (Status intact = rank.tensor.CheckIntact(); !intact) assembled = Forward(intact);
  }
  (are_golden ? pair.golden : pair.tested) =
      assembled ? Side(*assembled) : tl::unexpected(Obstacle{ObstacleKind::kDamaged, assembled.error().message});
  if (assembler.layout.kind == RankLayout::kPartialSums && IsFloat(ranks.front().tensor.view.type)) {
    pair.manner.precision =
        CoarserOf(ranks.front().tensor.view.type, (are_golden ? pair.tested : pair.golden)->view.type);
  }
  pair.ranks = std::make_shared<RankLayout>(std::move(assembler.layout));
}

void Judge::NameWrongRanks(const RankLayout& layout, const TensorPair& sides, const Rule& rule, Judgement& judgement) {
  const std::vector<std::string> ranks =
      layout.kind == RankLayout::kPartialSums ? WrongTerms(layout, sides) : WrongShares(layout, rule);
  const std::string words =
      ranks.empty() ? "no single rank explains the error" : fmt::format("wrong on {}", fmt::join(ranks, ", "));
  judgement.reason = JoinObjections(judgement.reason, words);
  judgement.diagnosis.detail = JoinObjections(judgement.diagnosis.detail, words);
}

Decision Judge::DecideRanks(const Pair& pair) const {
  const RankLayout& layout = *pair.ranks;
  if (layout.kind == RankLayout::kNone) {
    Judgement judgement{.dtype = NameOf(pair.tested->view.type)};
    Reject(layout.words, RulingFor(pair, pair.golden->view.type, pair.tested->view.type), judgement);
    return {judgement};
  }
  Decision decision = DecideTensors(pair);
  Pair other = pair;
  // The copy with the largest error need not be the only one that fails.
  for (size_t i = 0; layout.kind == RankLayout::kCopies && i < layout.shares.size(); ++i) {
    if (decision.judgement.verdict != Verdict::kPass || decision.judgement.rule == kGrowthRuleName) break;
    other.golden = layout.shares[i].sides.golden;
    other.tested = layout.shares[i].sides.tested;
    if (Identical(other.golden->view, pair.golden->view) && Identical(other.tested->view, pair.tested->view)) continue;
    if (Decision own = DecideTensors(other); own.judgement.verdict != Verdict::kPass) decision = std::move(own);
  }
  Judgement& judgement = decision.judgement;
  if (judgement.verdict != Verdict::kError) judgement.reason = JoinObjections(judgement.reason, layout.words);
  if (judgement.verdict == Verdict::kFail && decision.comparison)
    NameWrongRanks(layout, {*pair.golden, *pair.tested}, decision.comparison->ruling.rule, judgement);
  return decision;
}

}  // namespace dumpdiff
