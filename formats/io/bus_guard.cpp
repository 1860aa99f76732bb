#include "formats/io/bus_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace dumpdiff {
namespace {

// A signal handler can take no lock, so the ranges are kept in a fixed table of atomics.
struct GuardedRange {
  std::atomic<bool> taken;
  std::atomic<bool> tripped;
  std::atomic<char*> begin;
  std::atomic<size_t> size;
};

// The table has a slot for each mapping that Linux allows by default. Unused slots cost no memory.
std::array<GuardedRange, 65536> guarded_ranges;
struct sigaction earlier_bus_action;
size_t guard_page_size;

void OnBusError(int signal, siginfo_t* info, void* /*context*/) {
  char* address = static_cast<char*>(info->si_addr);
  for (GuardedRange& range : guarded_ranges) {
    char* begin = range.begin;
    const size_t size = range.size;
    if (begin == nullptr || std::less<>()(address, begin) || !std::less<>()(address, begin + size)) continue;
    if (begin != range.begin) continue;  // the slot changed hands between the two loads
    const size_t kept = (address - begin) / guard_page_size * guard_page_size;
    range.tripped = true;
    if (mmap(begin + kept, size - kept, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  // The earlier handler may pass the fault back to this one, which must then end the process.
  const struct sigaction earlier = std::exchange(earlier_bus_action, {});
  sigaction(SIGBUS, &earlier, nullptr);
  raise(signal);
}

// Python's faulthandler replaces the handler when it is enabled and again when it is disabled.
void PutHandlerInFront() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  struct sigaction action {};
  if (sigaction(SIGBUS, nullptr, &action) == 0 && action.sa_sigaction == OnBusError) return;
  guard_page_size = getpagesize();
  action = {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

size_t ClaimGuardSlot() {
  PutHandlerInFront();
  for (size_t slot = 0; slot < guarded_ranges.size(); ++slot) {
    if (!guarded_ranges[slot].taken && !guarded_ranges[slot].taken.exchange(true)) return slot;
  }
  throw std::runtime_error("more than 65,536 files are mapped at once");
}

}  // namespace

BusGuard::BusGuard(void* address, size_t size) : slot_(ClaimGuardSlot()) {
  GuardedRange& range = guarded_ranges[slot_];
  range.tripped = false;
  range.size = size;
  range.begin = static_cast<char*>(address);
}

BusGuard::~BusGuard() {
  guarded_ranges[slot_].begin = nullptr;
  guarded_ranges[slot_].taken = false;
}

bool BusGuard::Tripped() const { return guarded_ranges[slot_].tripped; }

}  // namespace dumpdiff
