#pragma once

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>

namespace dumpdiff {

// Holds many small copies side by side, and frees them at once. They stay in place when it is moved.
class Arena {
 public:
  template <typename T>
  std::span<const T> Keep(std::span<const T> items) {
    if (items.empty()) return {};
    T* copy = std::pmr::polymorphic_allocator<T>(memory_.get()).allocate(items.size());
    return {copy, std::copy(items.begin(), items.end(), copy)};
  }

  std::string_view KeepText(std::string_view text) {
    const std::span<const char> copy = Keep<char>(text);
    return {copy.data(), copy.size()};
  }

 private:
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
};

}  // namespace dumpdiff
