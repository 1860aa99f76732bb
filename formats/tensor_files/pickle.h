// A pickle of protocol 2 to 5 as a graph of plain data. Nothing that it names is looked up or called: a call is a node
// that holds the callee and the arguments.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxInflatedPickleBytes = 100'000'000;
inline constexpr size_t kMaxPickleSteps = 4'000'000;

struct PickleNode {
  enum class Kind : uint8_t {
    kNone,
    kInteger,      // booleans too
    kLongInteger,  // `text` has its bytes
    kFloat,
    kText,
    kBytes,
    kSequence,      // a tuple, list or set
    kDictionary,    // the items are key, value, key, value, ...
    kGlobal,        // `module` and `text` name it
    kCall,          // the items are the callee and its arguments, then the keys and values put into the result
    kPersistentId,  // the only item is the id
  };

  Kind kind = Kind::kNone;
  bool is_set = false;
  int64_t integer = 0;
  double number = 0;
  std::string_view text;  // points into the pickled bytes
  std::string_view module;
  std::vector<const PickleNode*> items;  // may lead in a circle
  const PickleNode* state = nullptr;     // of an object

  bool IsCall() const { return kind == Kind::kCall; }
  bool Calls(std::string_view name) const { return IsCall() && Callee().text == name; }
  // These three are for a call.
  const PickleNode& Callee() const { return *items[0]; }
  std::span<const PickleNode* const> Arguments() const { return items[1]->items; }
  std::span<const PickleNode* const> Added() const { return std::span(items).subspan(2); }

  // The dictionaries of an object's attributes: one, or two where its class has slots. None for any other state.
  std::vector<const PickleNode*> Attributes() const;
  // The value under a key of a dictionary, or an object's attribute; else None.
  const PickleNode& operator[](std::string_view key) const;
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
