#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "formats/core/result.h"

namespace dumpdiff {

// Owns a file descriptor; a negative one is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int Get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// How many this process may have open.
size_t MostDescriptors();
// To be called before any thread starts. After that, each doubling of the table holds up all openings for some 15 ms.
void GrowDescriptorTable();

// "<subject>: <what the errno value means>"
inline tl::unexpected<Error> SystemFailure(std::string_view subject, int code) {
  return tl::unexpected(Error{fmt::format("{}: {}", subject, std::generic_category().message(code)), code == ENOENT});
}

}  // namespace dumpdiff
