#pragma once

#include <cstddef>

namespace dumpdiff {

// Touching a mapped page that its file no longer has raises SIGBUS. While a guard lives, such a fault in its range
// turns the rest of the range into zeros and trips the guard. Other faults go to the handler that was there before.
class BusGuard {
 public:
  BusGuard(void* address, size_t size);
  ~BusGuard();
  BusGuard(const BusGuard&) = delete;
  BusGuard& operator=(const BusGuard&) = delete;

  bool Tripped() const;

 private:
  size_t slot_;
};

}  // namespace dumpdiff
