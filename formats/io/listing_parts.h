// A large folder can be listed on several threads if its file system orders the names by a hash and lets a reader begin
// at any, as ext4 does.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/core/arena.h"
#include "formats/io/directory.h"

namespace dumpdiff {

struct ListingPart {
  Arena arena;
  std::vector<std::string_view> names;  // with those of folders, "." and ".."
  std::optional<std::string> next;      // the name after them
  bool is_sound = false;
};

// 1 if the folder is small, or cannot be listed so.
size_t CountListingParts(const Directory& folder, size_t most);
ListingPart ListPart(const Directory& folder, size_t number, size_t parts);
// Whether each begins where the one before ended, so that together they are the whole listing.
bool FitTogether(std::span<const ListingPart> parts);

}  // namespace dumpdiff
