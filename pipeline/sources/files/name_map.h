// --map FROM=TO. Each * in FROM stands for any text, which goes where the corresponding * of TO is.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

class NameMap {
 public:
  static Result<NameMap> Parse(const std::string& text);

  const std::string& Text() const { return text_; }
  // Nothing unless the whole name matches.
  std::optional<std::string> Renamed(std::string_view name) const;

 private:
  std::string text_;
  std::vector<std::string> from_;  // the text around the stars
  std::vector<std::string> to_;
};

// The first map that matches a name renames it. A map is for the surveys after the first, which is the golden's; one
// that matches nothing there is tried on the golden's. Returns a warning for each map that matches nothing at all.
std::vector<std::string> ApplyNameMaps(std::span<const NameMap> maps, std::span<Survey> surveys);

}  // namespace dumpdiff
