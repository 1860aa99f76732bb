#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace dumpdiff {

// Why an input could not be used. The message names the file and the cause.
struct Error {
  std::string message;
  bool not_found = false;  // the file is absent, as opposed to broken
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

template <typename... Args>
tl::unexpected<Error> Fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Passes the error of `failed` on to the caller.
template <typename T>
tl::unexpected<Error> Forward(const Result<T>& failed) {
  return tl::unexpected(failed.error());
}

// The same, with the file or part that it concerns put in front.
template <typename T>
tl::unexpected<Error> Forward(std::string_view subject, const Result<T>& failed) {
  return tl::unexpected(Error{fmt::format("{}: {}", subject, failed.error().message), failed.error().not_found});
}

// Ends a job for a reason that the user can mend: bad usage, or an input that nothing can be done without.
struct Refusal : std::runtime_error {
  explicit Refusal(const Error& error) : std::runtime_error(error.message), not_found(error.not_found) {}

  bool not_found;
};

template <typename... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal({fmt::format(format, std::forward<Args>(args)...)});
}

template <typename T>
T OrRefuse(Result<T> result) {
  if (!result) throw Refusal(result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace dumpdiff
