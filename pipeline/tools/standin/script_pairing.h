// Pairs operations as pass_compare.py does. What identifies a tensor depends on the forms of the two graphs:
//
//   before    after      an operation before must have
//   tensors   any        the same raw magic, and an equivalent opcode
//   tiles     tiles      the same magic
//   tiles     leaves     the raw magic that a leaf's COPY_IN or COPY_OUT has in its caller
//   leaves    leaves     the same magic, in the same call
//
// Both must also have the same function path and loop text, and the first candidate wins. Where that would fail a
// correct program, on buffers and half-written tensors, the pairing of `passes` is used.
#pragma once

#include <map>
#include <vector>

#include "pipeline/sources/passes/phase_pairing.h"

namespace dumpdiff {

enum class PairingKey : uint8_t { kRawMagic, kMagic, kCallerRawMagic, kMagicInCall };

struct ScriptMatch {
  Counterpart counterpart;
  bool key_is_absent = false;
};

class ScriptPairing {
 public:
  explicit ScriptPairing(const PassStep& step);

  // The column of the later operation that holds the key.
  IndexColumn KeyColumn() const;
  // False for what happens inside a leaf function that did not exist before.
  bool CanPair(const Operation& after) const;

  // `after` counts the operations of the later phase. These two may be called on many threads.
  ScriptMatch Find(size_t after) const;
  Pair PairOf(size_t after, const Counterpart& counterpart, const IoPolicy& io) const {
    return thorough_.PairOf(after, counterpart, io);
  }

 private:
  // Path, loop text, whether the number is that of the input, and the number.
  using Key = std::tuple<std::string_view, std::string_view, bool, int64_t>;
  // The call and the copy offset.
  using Place = std::pair<int64_t, Shape>;

  Key KeyWantedBy(const Operation& after) const;
  std::optional<Counterpart> Try(const Operation& before, const Operation& after) const;

  PhasePairing thorough_;
  PairingKey key_;
  Directory before_files_;
  Directory after_files_;
  std::map<Key, std::map<Place, std::vector<size_t>>> candidates_;
};

}  // namespace dumpdiff
