#include "formats/io/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace dumpdiff {

size_t MostDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

void GrowDescriptorTable() {
  constexpr size_t kEnoughForAnyJob = 4096;
  const int highest = static_cast<int>(std::min(MostDescriptors(), kEnoughForAnyJob)) - 1;
  const Descriptor copy(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest));
}

}  // namespace dumpdiff
