// A pickle of protocol 2 to 5 as a graph of plain data. Nothing that it names is looked up or called: a call is a node
// that holds the callee and the arguments.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxPickleBytes = 100'000'000;
inline constexpr size_t kMaxPickleSteps = 4'000'000;

struct PickleNode {
  enum class Kind : uint8_t {
    kOther,    // None, floats, bytes and very long integers
    kInteger,  // booleans too
    kText,
    kSequence,      // a tuple, list or set
    kDictionary,    // the items are key, value, key, value, ...
    kGlobal,        // `module` and `text` name it
    kCall,          // the items are the callee and its arguments, then whatever was put into the result
    kPersistentId,  // the only item is the id
  };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string_view text;  // points into the pickled bytes
  std::string_view module;
  std::vector<const PickleNode*> items;  // may lead in a circle
};

class Pickle {
 public:
  // Removes one pickle from the front of `bytes`.
  static Result<Pickle> Take(Bytes& bytes);

  Pickle(Pickle&&) = default;
  Pickle& operator=(Pickle&&) = default;

  const PickleNode& Root() const { return *root_; }
  const std::deque<PickleNode>& Nodes() const { return nodes_; }

 private:
  Pickle() = default;

  std::deque<PickleNode> nodes_;
  const PickleNode* root_ = nullptr;
};

}  // namespace dumpdiff
