#include "formats/io/listing_parts.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>

namespace dumpdiff {

size_t CountListingParts(const Directory& folder, size_t most) {
  // A part reads up to 32 KiB past its end.
  constexpr size_t kLeastBytesInAPart = size_t{256} << 10;
  const size_t parts = std::min<size_t>(folder.SizeOf(".").value_or(0) / kLeastBytesInAPart, most);
  struct statfs system {};
  return parts > 1 && statfs(folder.Path().c_str(), &system) == 0 && system.f_type == EXT4_SUPER_MAGIC ? parts : 1;
}

ListingPart ListPart(const Directory& folder, size_t number, size_t parts) {
  const std::unique_ptr<DIR, void (*)(DIR*)> stream(opendir(folder.Path().c_str()), [](DIR* open) { closedir(open); });
  if (!stream) return {};
  const off_t share = LONG_MAX / static_cast<off_t>(parts);
  const off_t begin = share * static_cast<off_t>(number);
  seekdir(stream.get(), begin);
  ListingPart part;
  // An entry tells the place of the one after it.
  for (bool is_past_end = false;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    part.is_sound = errno == 0;
    if (entry != nullptr && is_past_end) part.next = entry->d_name;
    if (entry == nullptr || is_past_end) return part;
    part.names.push_back(part.arena.KeepText(entry->d_name));
    is_past_end = number + 1 < parts && entry->d_off >= begin + share;
  }
}

bool FitTogether(std::span<const ListingPart> parts) {
  const auto has_gap = [](const ListingPart& part, const ListingPart& following) {
    return following.names.empty() || part.next != following.names.front();
  };
  return std::ranges::all_of(parts, &ListingPart::is_sound) &&
         std::ranges::adjacent_find(parts, has_gap) == parts.end();
}

}  // namespace dumpdiff
