#include <csignal>
#include <cstdint>

#include "formats/io/descriptor.h"
#include "pipeline/cli/command.h"

// Highway 1.0.3's shared library calls this as it is loaded, and spends 4 ms on a timer that only its own benchmarks
// use. A program's definition takes the place of a library's.
namespace hwy::platform {
[[gnu::visibility("default")]] uint64_t TimerResolution() { return 1; }
}  // namespace hwy::platform

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then a write error with a message
  dumpdiff::GrowDescriptorTable();
  return dumpdiff::RunCommandLine(argc, argv);
} catch (const std::exception& error) {
  return dumpdiff::Complain(error.what());
}
