// Turns a pair of tensors into the verdict, figures and details of a row. Every source uses it, from any thread.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "compare/rules/rule.h"
#include "formats/io/input_file.h"
#include "pipeline/engine/row.h"
#include "pipeline/engine/stage_clock.h"

namespace dumpdiff {

class Rulebook;

// What is known of a tensor, for choosing its rule.
struct Subject {
  std::string_view name;
  std::string_view symbol;
  std::array<std::string_view, 2> opcodes;  // of the copy, and of the operation whose result it copies
  std::optional<uint64_t> kernel;
};

// The rule for one tensor and where it came from.
struct Ruling {
  Rule rule;
  std::string entry;
  std::string waiver;          // the reason, if a failure is to be waived
  std::string expired_waiver;  // in words
};

struct JudgeOptions {
  RuleChoice rule;
  std::shared_ptr<const Rulebook> rules;  // null without a rules file
  IoPolicy io;
  std::vector<std::string> only;  // globs on row names; none selects every row
  size_t offenders = 20;          // listed for each wrong tensor
  bool diagnose = true;
};

struct Comparison {
  Ruling ruling;
  Statistics statistics;
};

class Judge {
 public:
  Judge(JudgeOptions options, StageClock& clock) : options_(std::move(options)), clock_(clock) {}

  const JudgeOptions& Options() const { return options_; }
  StageClock& Clock() const { return clock_; }
  bool Selects(const std::string& name) const;

  Ruling RulingFor(const Subject& subject, ElementType golden, ElementType tested) const;

  // Fills `row` for two tensors of one shape. A file that changed meanwhile makes it an ERROR.
  Comparison Compare(const Tensor& golden, const Tensor& tested, const Subject& subject, Row& row) const;
  Comparison Compare(const Tensor& golden, const Tensor& tested, Ruling ruling, Row& row) const;

  // Fills verdict and figures from statistics that the source put together itself.
  static void Conclude(const Comparison& comparison, Row& row);

  // Fails a row for a reason other than its values. A waiver covers that too.
  static void Reject(std::string why, const Ruling& ruling, Row& row);

  // Gives a row that is not compared the statistics of its one tensor.
  void Describe(const Tensor& tested, Row& row) const;

 private:
  // The second pass, which a tensor that passes without a hint of a symptom is spared.
  void Explain(const TensorView& golden, const TensorView& tested, const Comparison& comparison, Row& row) const;

  JudgeOptions options_;
  StageClock& clock_;
};

}  // namespace dumpdiff
