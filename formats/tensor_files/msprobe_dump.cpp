#include "formats/tensor_files/msprobe_dump.h"

#include <simdjson.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "formats/tensor_files/format_table.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// Python writes NaN, Infinity and integers of any length, which JSON parsers refuse. No number is needed here.
void BlankNumbers(char* text, size_t size) {
  constexpr std::string_view kWordEnds = " \t\r\n,:[]{}\"";
  const std::string_view all(text, size);
  for (size_t at = 0; at < size; ++at) {
    if (text[at] == '"') {
      for (++at; at < size && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '-' || text[at] == 'N' || text[at] == 'I' || (text[at] >= '0' && text[at] <= '9')) {
      const size_t end = std::min(all.find_first_of(kWordEnds, at), size);
      std::fill(text + at, text + end, ' ');
      text[at] = '0';
      at = end - 1;
    }
  }
}

class MsprobeEntries {
 public:
  explicit MsprobeEntries(const ReaderInput& input)
      : folder_(JoinPath(ParentPath(input.path), kMsprobeDataFolder)), options_(input.options) {}

  void AddNamedIn(simdjson::dom::element json) {
    simdjson::dom::array items;
    if (json.get(items) == simdjson::SUCCESS) {
      for (const simdjson::dom::element item : items) AddNamedIn(item);
    }
    simdjson::dom::object members;
    if (json.get(members) != simdjson::SUCCESS) return;
    std::string_view file;
    std::string_view dtype;
    // "-1" stands for a tensor that was not saved.
    if (members["data_name"].get(file) == simdjson::SUCCESS && file != "-1") {
      Add(std::string(file), members["dtype"].get(dtype) == simdjson::SUCCESS && dtype.ends_with("HiFloat8Tensor"));
    }
    for (const auto member : members) AddNamedIn(member.value);
  }

  // A program that crashed has saved tensors that dump.json does not name yet.
  void AddUnnamed() {
    std::set<std::string> files;
    const Status listed = Directory(folder_).List([&](std::string_view name, bool /*is_folder*/) {
      if (!name.starts_with('.') && WithoutTensorExtension(name) != name) files.emplace(name);
    });
    if (!listed) return;
    for (const std::string& file : files) Add(file, false);
  }

  std::vector<TensorEntry> Take() { return std::move(entries_); }

 private:
  void Add(const std::string& file, bool is_hifloat8) {
    if (!seen_.insert(file).second) return;
    const auto load = [folder = folder_, options = options_, file, is_hifloat8]() -> Result<Tensor> {
      if (!IsPlainFileName(file)) return Fail("its data_name '{}' leads outside {}", file, kMsprobeDataFolder);
      if (ExtensionOf(file) != ".pt" && ExtensionOf(file) != ".npy")
        return Fail("it is neither a .pt nor an .npy file");
      Result<Tensor> tensor = LoadOnlyTensor(JoinPath(folder, file), options);
      if (tensor && is_hifloat8 && tensor->view.type == ElementType::kUint8) tensor->view.type = ElementType::kHiFloat8;
      return tensor;
    };
    entries_.push_back({std::string(WithoutTensorExtension(file)), load});
  }

  std::string folder_;
  ReadOptions options_;
  std::unordered_set<std::string> seen_;
  std::vector<TensorEntry> entries_;
};

}  // namespace

bool LooksLikeMsprobeDump(const FileStart& start) {
  const auto has = [&](std::string_view key) { return start.text.find(key) != std::string_view::npos; };
  if (!Trim(WithoutBom(start.text)).starts_with('{') || ExtensionOf(start.name) == ".pt" ||
      ExtensionOf(start.name) == ".npy") {
    return false;  // nor can one dump.json lead to another
  }
  return has("\"data\"") && (has("\"dump_data_dir\"") || start.name == kMsprobeIndexName);
}

Result<TensorFile> ReadMsprobeDump(const ReaderInput& input) {
  const std::string_view text = WithoutBom(AsText(input.Content()));
  if (text.size() > kMaxMsprobeIndexBytes) return Fail("it is past the limit of {} bytes", kMaxMsprobeIndexBytes);
  simdjson::padded_string json(text);
  BlankNumbers(json.data(), json.size());
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(json.size(), kMaxNesting);
  if (error == simdjson::SUCCESS) error = parser.parse(json).get(root);
  if (error != simdjson::SUCCESS) return Fail("truncated or damaged JSON: {}", simdjson::error_message(error));
  TensorFile file;
  for (const char* key : {"task", "level", "framework"}) {
    std::string_view value;
    if (root[key].get(value) == simdjson::SUCCESS) file.header.emplace_back(key, value);
  }
  MsprobeEntries entries(input);
  entries.AddNamedIn(root);
  entries.AddUnnamed();
  file.tensors = entries.Take();
  if (file.tensors.empty()) {
    return Fail("this msprobe dump holds no tensors, only statistics; record it with the task \"tensor\"");
  }
  return file;
}

}  // namespace dumpdiff
