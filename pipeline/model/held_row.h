#pragma once

#include <memory>

#include "pipeline/model/dataflow.h"

namespace dumpdiff {

// A row that waits for the end of its run. A run may have millions, so only what tracing looks at is at hand, and the
// rest is packed into a third of its size.
class HeldRow {
 public:
  // It does not keep `three_way`.
  explicit HeldRow(const Row& row);

  Row Unpack() const;
  template <typename Edit>
  void Update(const Edit& edit) {
    Row row = Unpack();
    edit(row);
    const std::string* own_cause = cause;
    *this = HeldRow(row);
    cause = own_cause;
  }

  // Copies of what is packed.
  size_t item;
  std::optional<uint64_t> kernel;
  Verdict verdict;
  Symptom symptom;
  ValueState state;
  bool has_symptom;
  bool is_wrong;
  bool informational;
  bool has_wrong_indices;  // or may have, by its type

  // These go into the row when it is unpacked.
  Role role;
  uint32_t repeat = 1;  // of its key
  const std::string* cause = nullptr;

 private:
  std::unique_ptr<char[]> packed_;  // NOLINT(modernize-avoid-c-arrays): a vector would keep two more words
};

}  // namespace dumpdiff
