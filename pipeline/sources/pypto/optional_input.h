#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "formats/core/result.h"
#include "pipeline/model/findings.h"

namespace dumpdiff {

inline constexpr std::string_view kLossOfProgram = "no source lines, because the program is broken";

// A file that a run may lack and that few jobs need. It is read on first use, from any thread.
template <typename Content>
class OptionalInput {
 public:
  // Set before the first use. An empty path stands for no file.
  void SetPath(std::string path) { path_ = std::move(path); }

  // Null if there is no file, or a broken one.
  const Content* Get() const {
    if (path_.empty()) return nullptr;
    std::call_once(read_, [&] { content_ = Content::Read(path_); });
    return *content_ ? &**content_ : nullptr;
  }

  // Lists the file as an input if it was read, or warns of the `loss` if it is broken. No other thread may use it.
  void NoteUse(const char* what, std::string_view loss, Findings& findings) const {
    if (content_ && *content_) findings.inputs.push_back({what, path_});
    if (content_ && !*content_) findings.warnings.push_back(fmt::format("{}: {}", loss, content_->error().message));
  }

 private:
  std::string path_;
  mutable std::once_flag read_;
  mutable std::optional<Result<Content>> content_;
};

}  // namespace dumpdiff
