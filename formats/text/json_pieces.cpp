#include "formats/text/json_pieces.h"

#include <simdjson.h>

namespace dumpdiff {

static_assert(kJsonPadding >= simdjson::SIMDJSON_PADDING);

// This parser does not validate what it skips. Where it meets damage, all the rest is left to the last piece.
JsonPieces::JsonPieces(std::string_view padded_json, std::string_view list_key, size_t least_bytes)
    : json_(padded_json), list_key_(list_key) {
  if (json_.size() < 2 * least_bytes) return;
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  simdjson::ondemand::array items;
  if (parser.iterate(json_, json_.size() + kJsonPadding).get(document) != simdjson::SUCCESS ||
      document.find_field(list_key).get(items) != simdjson::SUCCESS)
    return;
  for (auto item : items) {
    std::string_view first_token;
    if (item.raw_json_token().get(first_token) != simdjson::SUCCESS) return;
    const size_t start = first_token.data() - json_.data();
    if (!first_token.starts_with('{')) continue;  // it might be the bracket after a stray comma
    if (starts_.empty() || start - starts_.back() >= least_bytes) starts_.push_back(start);
  }
}

void JsonPieces::Write(size_t number, std::string& piece) const {
  const auto write = [&](std::string_view head, std::string_view items, std::string_view tail) {
    piece.clear();
    piece.reserve(head.size() + items.size() + tail.size() + kJsonPadding);
    piece.append(head).append(items).append(tail);
  };
  if (starts_.empty()) return write("", json_, "");
  if (number + 1 == starts_.size()) return write(json_.substr(0, starts_.front()), json_.substr(starts_.back()), "");
  write("{\"" + std::string(list_key_) + "\":[", json_.substr(starts_[number], starts_[number + 1] - starts_[number]),
        "null]}");
}

}  // namespace dumpdiff
