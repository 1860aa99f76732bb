#include "formats/tensor_files/shard_index.h"

#include <map>
#include <set>

#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/saved_text.h"
#include "formats/text/python_json.h"

namespace dumpdiff {
namespace {

// The tensors that the index has not yet asked for.
using ShardContents = Result<std::map<std::string, TensorEntry, std::less<>>>;

ShardContents OpenShard(const ReaderInput& index, std::string_view name) {
  if (!IsPlainFileName(name)) return Fail("its shard '{}' is not a file beside it", name.substr(0, 255));
  const std::string path = JoinPath(ParentPath(index.path), name);
  const Result<std::string> start = ReadFileStart(Directory(), path, FileStart::kBytes);
  if (!start) return Fail("{}", start.error().message);
  // No index leads to another.
  const TensorFormat* format = FormatOf({name, *start});
  if (format != nullptr && (format->name == "shards" || format->name == "msprobe" || format->name == "checkpoint"))
    return Fail("its shard {} is an index itself", name);
  ReadOptions options = index.options;
  options.io = {std::min<size_t>(options.io.read_limit, 8 << 10), 0};  // all shards are open at once
  Result<TensorFile> file = OpenTensorFile(path, options);
  if (!file) return Forward(file);
  ShardContents contents;
  for (TensorEntry& entry : file->tensors) contents->emplace(entry.name, entry);
  return contents;
}

}  // namespace

bool LooksLikeShardIndex(const FileStart& start) {
  if (!start.name.ends_with(kShardIndexEnding)) return false;
  return WithoutTensorExtension(start.name).size() + kShardIndexEnding.size() < start.name.size() ||
         start.text.find("\"weight_map\"") != std::string_view::npos;
}

Result<TensorFile> ReadShardIndex(const ReaderInput& input) {
  if (input.Content().size() > kMaxShardIndexBytes)
    return Fail("it is past the limit of {} bytes", kMaxShardIndexBytes);
  std::string converted;
  PythonJson json;
  const Result<simdjson::dom::element> root = json.Parse(PlainText(AsText(input.Content()), converted), kMaxNesting);
  if (!root) return Forward(root);
  simdjson::dom::object places;
  if ((*root)["weight_map"].get(places) != simdjson::SUCCESS) return Fail("it has no weight_map");
  TensorFile file;
  std::map<std::string_view, ShardContents> shards;
  std::set<std::string_view> named;
  for (const auto [name, place] : places) {
    const std::string_view shard = JsonString(place);
    if (!shards.contains(shard)) shards.emplace(shard, OpenShard(input, shard));
    if (shards.size() > kMaxShards || named.size() == kMaxTensorsInFile)
      return Fail("it is past the limit of {} shards or {} tensors", kMaxShards, kMaxTensorsInFile);
    if (!named.insert(name).second) continue;
    ShardContents& contents = shards.at(shard);
    if (!contents) {
      file.tensors.push_back(ReadyEntry(std::string(name), Forward(contents)));
    } else if (auto held = contents->extract(std::string(name))) {
      file.tensors.push_back(std::move(held.mapped()));
    } else {
      file.tensors.push_back(ReadyEntry(std::string(name), Fail("its shard {} lacks it", shard)));
    }
  }
  for (auto& [shard, contents] : shards) {
    file.parts.emplace_back(shard);
    if (!contents) continue;
    for (auto& [name, unlisted] : *contents) file.tensors.push_back(std::move(unlisted));
  }
  if (file.tensors.size() > kMaxTensorsInFile) return Fail("it is past the limit of {} tensors", kMaxTensorsInFile);
  return file;
}

}  // namespace dumpdiff
