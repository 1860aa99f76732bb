// A run's operations in order, with the values that each reads and writes. Values are numbered like the source's items.
// The source says what it knows of each read; the tracer draws the conclusions.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "pipeline/model/cause.h"

namespace dumpdiff {

inline constexpr size_t kNobody = SIZE_MAX;

// Later ones are worse. Non-finite values that the golden shares are right.
enum class ValueState : uint8_t { kUnread, kNotCompared, kIdentical, kRight, kOutliers, kWrong };

inline ValueState StateOf(const Judgement& judgement) {
  if (!judgement.compared) return ValueState::kNotCompared;
  if (judgement.HasSymptom()) return ValueState::kWrong;
  if (judgement.figures->warn > 0) return ValueState::kOutliers;
  return judgement.figures->max_abs > 0 ? ValueState::kRight : ValueState::kIdentical;
}

// A circumstance of a write that its kernel's wrong outputs may have in common.
struct Trait {
  enum Kind : uint8_t { kOverhang, kOffset, kLoop, kCore };

  Kind kind;
  int64_t value;
  std::string_view loop;  // its name
  uint16_t axis = 0;      // of an offset
  bool at_edge = false;
};

struct Value {
  ValueState state = ValueState::kUnread;
  Symptom symptom = Symptom::kNone;
  uint32_t site = 0;
  uint64_t time = 0;
  float largest_error = 0;  // these two as shares of the golden's RMS
  float rms_error = 0;
  std::vector<Trait> traits;  // only outputs have them, and only those of kernels with a wrong one need them
};

struct Read {
  size_t value;
  std::vector<size_t> writers;  // of its parts
  bool partly_unwritten = false;
  bool writer_unknown = false;     // something without a value may have written it after the writers
  bool changed_in_memory = false;  // it does not hold what the writers wrote
  size_t late_writer = kNobody;    // because this one's values arrived only afterwards
};

struct Write {
  size_t value;
  std::vector<size_t> unseen_sources;  // of inputs that have no value of their own; see Dataflow::writer_groups
  bool input_unseen = false;           // such an input may have changed in memory
  bool writer_unknown = false;         // or have been written by anything
  // For one that adds to a sum, and so has no verdict:
  size_t sum = kNobody;
  std::vector<size_t> earlier_addends;
};

// Values that equal their goldens may be left out, and so may a step without others.
struct Step {
  std::vector<Read> reads;
  std::vector<Write> writes;
};

// A value that is put together from others, such as a tensor from its tiles.
struct Whole {
  size_t value;
  std::vector<size_t> parts;
};

// The writers of an input. Those of a large one are in parts that other groups share.
struct WriterGroup {
  std::vector<size_t> writers;
  std::vector<std::shared_ptr<const WriterGroup>> parts;
};

struct Dataflow {
  std::vector<Value> values;  // none if nothing is to be traced
  // One entry for each kernel at each place in the source. It is appended to the ids of their causes.
  std::vector<std::string> sites;
  std::vector<Step> steps;  // every value is written before it is read
  std::vector<Whole> wholes;
  std::vector<WriterGroup> writer_groups;  // of one input each, which many steps may read
  bool is_one_cause_a_site = false;        // whatever the symptoms
};

// What the tracer found of one value.
struct Lineage {
  size_t root = kNobody;  // the value at which its error begins
  Role role = Role::kNone;
  bool spoils = false;    // whether it accounts for any error of its readers, rather than only for a small one
  bool reported = false;  // whether its row gets the role
  // Of an origin: why its inputs may not have been right after all.
  bool skipped_input = false;
  bool unseen_input = false;
  bool outlying_input = false;
  size_t late_writer = kNobody;
};

struct Tracing {
  std::vector<Lineage> lineages;           // by value
  std::vector<Cause> causes;               // earliest first
  std::vector<std::vector<size_t>> roots;  // of each cause, earliest first
  // Of each cause, the root that its symptom was read from, and then the value whose elements that holds, if any.
  std::vector<std::vector<size_t>> witnesses;
  std::set<std::string> ids;  // that rows point to; untraced rows have further ones

  Role RoleOf(size_t value) const {
    return value < lineages.size() && lineages[value].reported ? lineages[value].role : Role::kNone;
  }
};

}  // namespace dumpdiff
