// The one place where verdicts are made. It may be used from any thread.
#pragma once

#include <memory>
#include <optional>

#include "pipeline/model/held_row.h"
#include "pipeline/model/pair.h"
#include "pipeline/model/stage_clock.h"

namespace dumpdiff {

class Rulebook;

struct JudgeOptions {
  RuleChoice rule;
  std::shared_ptr<const Rulebook> rules;  // null without a rules file
  size_t offenders = 20;                  // listed for each wrong tensor
  bool diagnose = true;
  bool allows_rounding = false;  // executions are judged by that, rather than by `rule`
  bool by_growth = false;        // likewise the tensors of recordings
};

struct Decision {
  Judgement judgement;
  std::optional<Comparison> comparison;  // if the two tensors were measured
};

// Such arguments get no row.
bool AreAlikeScalars(const RecordedPair& pair);

class Judge {
 public:
  Judge(JudgeOptions options, StageClock& clock) : options_(std::move(options)), clock_(clock) {}

  // A file that changes while it is read makes an ERROR.
  Decision Decide(const Pair& pair) const;
  // Turns a judgement into a SKIP, when the rest of the run has shown that its pair does not belong together.
  static void Withdraw(const Obstacle& why, Judgement& judgement);
  // Gives a pair that was only measured its verdict. With the pair `again`, a wrong one also gets its symptom.
  void Settle(const GrowthVerdict& verdict, const std::optional<Pair>& again, Judgement& judgement) const;
  bool JudgesByGrowth() const { return options_.by_growth; }
  // Marks the failures that a waiver covers, itself or through their origin. The rows have their causes.
  void Waive(std::span<HeldRow> rows, const Tracing& tracing) const;
  // The reason and owner of a waiver that names the run as a whole; empty if there is none.
  std::string ExcuseOf(std::span<const std::string> run) const;

  // For a source that sums the pieces of a tensor.
  Ruling RulingFor(const Pair& pair, ElementType golden, ElementType tested) const;
  Decision Compare(const Tensor& golden, const Tensor& tested, Ruling ruling, const Circumstances& circumstances,
                   const Tensor* twin = nullptr) const;
  size_t MostOffenders() const { return options_.offenders; }

 private:
  Decision DecideTensors(const Pair& pair) const;
  Decision DecideTwoWay(const Pair& pair, Ruling ruling) const;
  Decision DecideThreeWay(const Pair& pair, const Ruling& ruling) const;
  Decision DecideRepeats(const Pair& pair) const;
  Decision DecideRanks(const Pair& pair) const;
  Judgement DecideDescribed(const Pair& pair) const;
  Decision MeasureForGrowth(const Pair& pair, Ruling ruling) const;
  std::shared_ptr<const MeasuredError> ErrorOf(const Pair& pair, const Comparison& comparison) const;
  Judgement DecideObstructed(const Pair& pair) const;
  Judgement DecideUnequalShapes(const Pair& pair, const Tensor& other, const Ruling& ruling) const;
  Judgement DecideSum(const Pair& pair) const;
  // Only the statistics of a tensor that is not compared.
  Judgement Describe(const Tensor& tested) const;

  static Judgement FromStatistics(const Ruling& ruling, const Statistics& statistics);
  static void Reject(std::string why, const Ruling& ruling, Judgement& judgement);
  static void NameWrongRanks(const RankLayout& layout, const TensorPair& sides, const Rule& rule, Judgement& judgement);
  static void RequireIntact(const Tensor& tensor, Judgement& judgement);

  JudgeOptions options_;
  StageClock& clock_;
};

}  // namespace dumpdiff
