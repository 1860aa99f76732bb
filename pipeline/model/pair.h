// What a source hands to the judge. A verdict depends on nothing else.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "compare/rules/rule.h"
#include "compare/symptoms/diagnose.h"
#include "formats/core/tensor_view.h"
#include "formats/tensor_files/recorded_item.h"
#include "pipeline/model/recording.h"

namespace dumpdiff {

using Side = tl::expected<Tensor, Obstacle>;

struct TensorPair {
  Tensor golden;
  Tensor tested;
  // These two are only of a pair that a source loads again.
  Rule rule;
  Shape corner;  // if it is a tile of its row's tensor, its place there
};

// The part of a tensor that one item wrote.
struct Piece {
  size_t item;
  Box box;
};

// The comparison of disjoint pieces of a tensor that is never built.
struct PieceSum {
  struct WrongPiece {
    size_t item;
    Shape tile_offset;
    Diagnosis diagnosis;  // its place is in the whole
  };

  ElementType golden_type{};
  ElementType tested_type{};
  Statistics statistics;
  std::vector<Offender> offenders;  // the first, at flat indices in the whole
  std::vector<WrongPiece> wrong_pieces;
  std::string error;
};

// What a rules file can know of a tensor, besides its name and type.
struct Subject {
  std::string_view symbol;
  std::array<std::string_view, 2> opcodes;  // of the copy, and of the operation whose result it copies
  std::optional<uint64_t> kernel;
  std::span<const std::string> run;  // its names
};

// Where the commands differ in how they judge.
struct Manner {
  std::string_view rule_for_pypto;       // stands in for that rule, which is meant for dumps
  std::optional<ElementType> precision;  // sets the limits, where the files hold a wider type
  std::optional<Level> level;            // of a three-way comparison; without one, the harness's rule
  bool skips_empty = false;              // else two empty tensors pass
  bool advises = false;             // a failure names its first element, and the tolerance or shape that would pass
  bool is_recorded = false;         // it is part of a Recording
  std::string_view remark_on_pass;  // these two are appended to the reason
  std::string_view remark_on_fail;
  Circumstances circumstances;
  const Tensor* twin = nullptr;  // likely has the very bytes of the golden, which the Comparison then tells
};

// One of several executions of the same work.
struct Execution {
  std::string_view name;
  Side side;
};

// How the ranks of a distributed run made up one side of a pair.
struct RankLayout {
  enum Kind : uint8_t { kNone, kSlices, kCopies, kPartialSums };
  struct Share {
    std::string rank;
    TensorPair sides;  // of a partial sum: the whole side, and this rank's term
  };

  Kind kind = kNone;
  std::string words;
  std::vector<Share> shares;
};

struct RecordedPair {
  std::shared_ptr<const RecordedItem> golden;
  std::shared_ptr<const RecordedItem> tested;
};

struct Pair {
  Labels labels;
  // If the golden has an obstacle, that decides, and a tested tensor is only described.
  Side golden = tl::unexpected(Obstacle());
  Side tested = tl::unexpected(Obstacle());
  std::optional<Side> benchmark;        // for a three-way comparison
  std::shared_ptr<const PieceSum> sum;  // instead of the sides
  Subject subject;
  Manner manner;
  // What is known of the tested side without reading it.
  std::string_view dtype;
  std::optional<Shape> shape;
  std::optional<int64_t> uncovered;
  std::vector<Execution> executions;  // instead of the sides, to be compared with each other
  std::shared_ptr<const RankLayout> ranks;
  std::shared_ptr<const RecordedPair> described;  // instead of the sides, where only their statistics were saved

  // A pair with nothing to read, whose key is its name unless one is given.
  static Pair Obstructed(const std::string& name, Obstacle obstacle, const std::optional<std::string>& key = {}) {
    return {{.name = name, .key = key.value_or(name)}, tl::unexpected(std::move(obstacle))};
  }
  // The same for what is wrong with a run as a whole.
  static Pair OfRun(const std::string& name, Obstacle obstacle, const std::string& key) {
    return {{.name = name, .concerns_run = true, .key = key}, tl::unexpected(std::move(obstacle))};
  }
};

// The rule for one tensor and where it came from.
struct Ruling {
  Rule rule;
  std::string entry;
  std::vector<const Waiver*> waivers;  // that choose the tensor
  bool entry_sets_limits = false;
};

// What a judgement was made from.
struct Comparison {
  Ruling ruling;
  Statistics statistics;
  std::shared_ptr<const MeasuredError> error;  // only within a Recording
  bool twin_is_identical = false;
};

}  // namespace dumpdiff
