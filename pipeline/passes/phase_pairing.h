// Finds, for an operation after a pass, the values that stood for the same thing before it.
//
// Passes renumber and regroup, so what identifies a tensor depends on the forms of the two graphs:
//
//   before    after      an operation before must have
//   tensors   any        the same raw magic, and an equivalent opcode
//   tiles     tiles      the same magic
//   tiles     leaves     the raw magic that a leaf's COPY_IN or COPY_OUT has in its caller
//   leaves    leaves     the same magic, in the same call
//
// Both must also be in the same function path and loop iteration.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/passes/saved_phases.h"

namespace dumpdiff {

enum class PairingKey : uint8_t { kRawMagic, kMagic, kCallerRawMagic, kMagicInCall };

// PyPTO's script knows seven types, takes loop values as text and always takes the first candidate.
enum class PairingStyle : uint8_t { kThorough, kAsScript };

struct Counterpart {
  const Operation* before = nullptr;  // none if the operation is unpaired
  Box before_box;                     // within each saved file
  Box after_box;
  bool key_is_absent = false;
  std::string why_not;
};

class PhasePairing {
 public:
  PhasePairing(const Phase& before, const Phase& after, PairingStyle style);

  const Phase& Before() const { return before_; }
  const Phase& After() const { return after_; }
  PairingKey Key() const { return key_; }
  // The column of the later operation that holds the key.
  IndexColumn KeyColumn() const;
  // False for what happens inside a leaf function that did not exist before.
  bool CanPair(const Operation& after) const;

  // `after` counts the operations of After(). These two may be called on many threads.
  Counterpart Find(size_t after) const;
  Result<TensorPair> Load(size_t after, const Counterpart& counterpart, const IoPolicy& io) const;

 private:
  struct Place {
    size_t iteration = 0;  // stands for a function path and loop values
    size_t repeat = 0;     // how often the same operation did the same there before
  };
  struct Candidate {
    size_t iteration;
    bool by_input;
    int64_t key;
    int64_t call;
    size_t operation;
  };

  std::vector<Place> PlacesOf(const Phase& phase);
  Candidate WantedBy(size_t after) const;
  Counterpart Try(const Operation& before, const Operation& after) const;

  const Phase& before_;
  const Phase& after_;
  PairingStyle style_;
  PairingKey key_;
  Directory before_files_;
  Directory after_files_;
  std::map<std::pair<std::string_view, std::string>, size_t> iterations_;
  std::vector<Place> before_places_;
  std::vector<Place> after_places_;
  std::vector<Candidate> candidates_;  // sorted by their members, with the copy offset before the last
};

}  // namespace dumpdiff
