#pragma once

#include <fmt/core.h>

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

}  // namespace dumpdiff
