// A library to preload, which makes files as slow as on a network: the calls that SLOW_FILES_CALLS names ("open",
// "read" or both) sleep for SLOW_FILES_MICROSECONDS first. At the end it writes the most calls that waited at once into
// the file SLOW_FILES_REPORT.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <thread>

namespace {

std::atomic<int> waiting;
std::atomic<int> most_waiting;

const char* Setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return value != nullptr ? value : "";
}

void Delay(std::string_view call) {
  if (std::string_view(Setting("SLOW_FILES_CALLS")).find(call) == std::string_view::npos) return;
  const int now = ++waiting;
  for (int most = most_waiting; now > most && !most_waiting.compare_exchange_weak(most, now);) {
  }
  std::this_thread::sleep_for(std::chrono::microseconds(std::strtol(Setting("SLOW_FILES_MICROSECONDS"), nullptr, 10)));
  --waiting;
}

template <typename Returned, typename... Arguments>
Returned Delayed(std::string_view call, const char* symbol, Arguments... arguments) {
  Delay(call);
  return reinterpret_cast<Returned (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
}

[[gnu::destructor]] void Report() { std::ofstream(Setting("SLOW_FILES_REPORT")) << most_waiting; }

}  // namespace

// Their own names keep these from clashing with the C library's declarations.
extern "C" {
[[gnu::visibility("default")]] int SlowOpen(const char* path, int flags, mode_t mode) __asm__("open");
[[gnu::visibility("default")]] int SlowOpenAt(int folder, const char* path, int flags, mode_t mode) __asm__("openat");
[[gnu::visibility("default")]] ssize_t SlowRead(int file, void* to, size_t size) __asm__("read");
[[gnu::visibility("default")]] ssize_t SlowReadAt(int file, void* to, size_t size, off_t offset) __asm__("pread");

int SlowOpen(const char* path, int flags, mode_t mode) { return Delayed<int>("open", "open", path, flags, mode); }
int SlowOpenAt(int folder, const char* path, int flags, mode_t mode) {
  return Delayed<int>("open", "openat", folder, path, flags, mode);
}
ssize_t SlowRead(int file, void* to, size_t size) { return Delayed<ssize_t>("read", "read", file, to, size); }
ssize_t SlowReadAt(int file, void* to, size_t size, off_t offset) {
  return Delayed<ssize_t>("read", "pread", file, to, size, offset);
}
}
