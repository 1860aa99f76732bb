#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "formats/core/result.h"

namespace dumpdiff {

// A file that a run may lack and that few jobs need. It is read on first use, from any thread.
template <typename Content>
class OptionalInput {
 public:
  // Before the first use. An empty path stands for no file.
  void SetPath(std::string path) { path_ = std::move(path); }
  const std::string& Path() const { return path_; }

  // Null if there is no file, or a broken one.
  const Content* Get() const {
    if (path_.empty()) return nullptr;
    std::call_once(read_, [&] { content_ = Content::Read(path_); });
    return *content_ ? &**content_ : nullptr;
  }

  // These two are for when no other thread uses it.
  bool WasUsed() const { return content_ && *content_; }
  std::optional<std::string> Problem() const {
    return content_ && !*content_ ? std::optional(content_->error().message) : std::nullopt;
  }

 private:
  std::string path_;
  mutable std::once_flag read_;
  mutable std::optional<Result<Content>> content_;
};

}  // namespace dumpdiff
