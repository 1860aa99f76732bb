// Cuts a large JSON object into pieces that can be parsed one by one, in little memory and on many threads.
//
// The cuts lie between the items of one list. `{"a": 1, "list": [x, y, z], "b": 2}`, cut before y and z, gives
// `{"list":[x, null]}`, `{"list":[y, null]}` and `{"a": 1, "list": [z], "b": 2}`. The text is valid JSON if all are.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

// How many bytes after the text must be readable.
inline constexpr size_t kJsonPadding = 64;

class JsonPieces {
 public:
  // A piece has at least `least_bytes` of items, unless it is the last. The two texts must outlive this.
  JsonPieces(std::string_view padded_json, std::string_view list_key, size_t least_bytes);

  size_t Count() const { return std::max<size_t>(starts_.size(), 1); }
  // In the place of what `piece` held, and with room for the padding.
  void Write(size_t number, std::string& piece) const;

 private:
  std::string_view json_;
  std::string_view list_key_;
  std::vector<size_t> starts_;  // of each piece's first item
};

}  // namespace dumpdiff
