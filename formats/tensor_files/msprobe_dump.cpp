#include "formats/tensor_files/msprobe_dump.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "formats/tensor_files/format_table.h"
#include "formats/tensor_files/msprobe_calls.h"
#include "formats/text/python_json.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using JsonElement = simdjson::dom::element;

constexpr size_t kLongestCallName = 4096;

std::optional<ElementType> TypeOfMsprobeName(std::string_view name) {
  if (name.ends_with("HiFloat8Tensor")) return ElementType::kHiFloat8;
  name.remove_prefix(name.rfind('.') + 1);
  if (EqualIgnoringCase(name, "complex64")) return ElementType::kFloat32;
  return EqualIgnoringCase(name, "complex128") ? ElementType::kFloat64 : ParseElementType(name);
}

std::optional<Shape> ShapeOfItem(JsonElement item) {
  simdjson::dom::array extents;
  if (item["shape"].get(extents) != simdjson::SUCCESS || extents.size() > kMaxRank) return std::nullopt;
  Shape shape;
  for (const JsonElement extent : extents) {
    const double size = JsonNumber(JsonElement(extent)).value_or(-1);
    if (!(size >= 0 && size <= kMaxElements) || size != std::floor(size)) return std::nullopt;
    shape.push_back(static_cast<int64_t>(size));
  }
  return CheckedElementCount(shape) ? std::optional(shape) : std::nullopt;
}

// Devices and types are left out, since a port rightly has others.
std::optional<std::string> ScalarOfItem(JsonElement item) {
  const std::string_view type = JsonString(item["type"]);
  JsonElement value;
  if (item["value"].get(value) != simdjson::SUCCESS) return std::nullopt;
  if (type == "float" && value.is_number()) return fmt::format("{}", JsonNumber(item["value"]).value_or(0));
  if (type == "int" || type == "float" || type == "bool")
    return value.is_string() ? std::string(JsonString(item["value"])) : simdjson::minify(value);
  const std::string_view text = JsonString(item["value"]);
  const std::string_view device = text.substr(0, text.find(':'));
  if (type != "str" || device == "cpu" || device == "cuda" || device == "npu") return std::nullopt;
  return fmt::format("'{}'", text);
}

bool MayBeUninitialised(std::string_view call, bool is_output) {
  const std::optional<MsprobeCallName> name = ParseMsprobeCallName(call);
  if (!name || name->is_module || name->direction != "forward") return false;
  const std::string_view function = name->stem.substr(name->stem.find('.') + 1);
  constexpr std::array<std::string_view, 4> kWithBuffers = {"_reduce_scatter_base", "_all_gather_base",
                                                            "all_to_all_single", "batch_isend_irecv"};
  return function.starts_with("empty") || function.starts_with("new_empty") ||
         (!is_output && std::ranges::count(kWithBuffers, function) > 0);
}

class MsprobeEntries {
 public:
  explicit MsprobeEntries(const ReaderInput& input)
      : folder_(JoinPath(ParentPath(input.path), kMsprobeDataFolder)), options_(input.options) {
    const Status ignored = Directory(folder_).List([&](std::string_view name, bool /*is_folder*/) {
      if (!name.starts_with('.') && WithoutTensorExtension(name) != name) files_.emplace(name);
    });
  }

  // A module's parameters are written after its output, but are inputs.
  void AddCall(std::string_view key, JsonElement entry) {
    call_ = key;
    simdjson::dom::object parts;
    const bool has_parts = key.find(".parameters_grad") == std::string_view::npos && !key.ends_with(".debug") &&
                           entry.get(parts) == simdjson::SUCCESS && !IsItem(entry);
    if (!has_parts) return AddItemsIn(entry, call_, true);
    for (const bool is_output : {false, true}) {
      for (const auto [part, value] : parts) {
        const std::string_view word = part == "input_args" ? "input" : part == "input_kwargs" ? "kwargs" : part;
        if ((part == "output") == is_output) AddItemsIn(value, fmt::format("{}.{}", key, word), is_output);
      }
    }
  }

  // A program that crashed has saved tensors that dump.json does not name yet.
  void AddUnnamed() {
    for (const std::string& file : files_) {
      if (!seen_.contains(file)) AddSaved(file, nullptr);
    }
  }

  std::vector<TensorEntry> Take() { return std::move(entries_); }

 private:
  static bool IsItem(JsonElement json) { return json["type"].is_string() || json["data_name"].is_string(); }

  void AddItemsIn(JsonElement json, const std::string& name, bool is_output) {
    if (entries_.size() > kMaxTensorsInFile) return;
    if (IsItem(json)) return AddItem(json, name, is_output);
    if (simdjson::dom::array items; json.get(items) == simdjson::SUCCESS) {
      // A parameter's gradient is a list of one, which its name does not show.
      const bool is_gradient = items.size() == 1 && call_.find(".parameters_grad") != std::string::npos;
      size_t index = 0;
      for (const JsonElement item : items)
        AddItemsIn(item, is_gradient ? name : fmt::format("{}.{}", name, index++), is_output);
    }
    if (simdjson::dom::object members; json.get(members) == simdjson::SUCCESS) {
      for (const auto [key, value] : members) AddItemsIn(value, fmt::format("{}.{:.200}", name, key), is_output);
    }
  }

  void AddItem(JsonElement json, const std::string& name, bool is_output) {
    const std::string file(JsonString(json["data_name"]));
    const bool was_left_out = json["Max"].is_null() && !files_.contains(file);
    const auto item = std::make_shared<RecordedItem>(RecordedItem{
        call_, is_output, !file.empty() && file != "-1" && !was_left_out, MayBeUninitialised(call_, is_output),
        ScalarOfItem(json), TypeOfMsprobeName(JsonString(json["dtype"])), ShapeOfItem(json), JsonNumber(json["Max"]),
        JsonNumber(json["Min"]), JsonNumber(json["Mean"]), JsonNumber(json["Norm"]),
        std::string(JsonString(json["md5"]))});
    if (item->has_file) return AddSaved(file, item);
    const bool is_tensor = json["shape"].is_array() && json["dtype"].is_string();
    if (!options_.lists_unsaved || !(is_tensor || (item->scalar && !is_output))) return;
    entries_.push_back(
        {name, [] { return Result<Tensor>(Fail("only its statistics were recorded")); }, "", false, item});
  }

  void AddSaved(const std::string& file, const std::shared_ptr<const RecordedItem>& item) {
    if (!seen_.insert(file).second) return;
    const bool is_hifloat8 = item && item->type == ElementType::kHiFloat8;
    const auto load = [folder = folder_, options = options_, file, is_hifloat8]() -> Result<Tensor> {
      if (!IsPlainFileName(file)) return Fail("its data_name '{}' leads outside {}", file, kMsprobeDataFolder);
      if (ExtensionOf(file) != ".pt" && ExtensionOf(file) != ".npy")
        return Fail("it is neither a .pt nor an .npy file");
      Result<Tensor> tensor = LoadOnlyTensor(JoinPath(folder, file), options);
      if (tensor && is_hifloat8 && tensor->view.type == ElementType::kUint8) tensor->view.type = ElementType::kHiFloat8;
      return tensor;
    };
    entries_.push_back({std::string(WithoutTensorExtension(file)), load, "", false, item});
  }

  std::string folder_;
  ReadOptions options_;
  std::set<std::string> files_;
  std::unordered_set<std::string> seen_;
  std::string call_;
  std::vector<TensorEntry> entries_;
};

}  // namespace

bool LooksLikeMsprobeDump(const FileStart& start) {
  const auto has = [&](std::string_view key) { return start.text.find(key) != std::string_view::npos; };
  if (!Trim(WithoutBom(start.text)).starts_with('{') || ExtensionOf(start.name) == ".pt" ||
      ExtensionOf(start.name) == ".npy") {
    return false;  // nor can one dump.json lead to another
  }
  return has("\"data\"") && (has("\"dump_data_dir\"") || IsMsprobeIndexName(start.name));
}

Result<TensorFile> ReadMsprobeDump(const ReaderInput& input) {
  const std::string_view text = WithoutBom(AsText(input.Content()));
  if (text.size() > kMaxMsprobeIndexBytes) return Fail("it is past the limit of {} bytes", kMaxMsprobeIndexBytes);
  PythonJson json;
  const Result<JsonElement> root = json.Parse(text, kMaxNesting);
  if (!root) return Forward(root);
  TensorFile file;
  for (const char* key : {"task", "level", "framework"}) {
    if (const std::string_view value = JsonString((*root)[key]); !value.empty()) file.header.emplace_back(key, value);
  }
  MsprobeEntries entries(input);
  if (simdjson::dom::object calls; (*root)["data"].get(calls) == simdjson::SUCCESS) {
    // Older versions list the gradients of a module's parameters right after its forward call.
    for (const bool is_early_gradient : {false, true}) {
      for (const auto [key, entry] : calls) {
        if (key.size() > kLongestCallName) return Fail("a call's name is past the limit of {} bytes", kLongestCallName);
        if (key.ends_with(".parameters_grad") == is_early_gradient) entries.AddCall(key, entry);
      }
    }
  }
  entries.AddUnnamed();
  file.tensors = entries.Take();
  if (file.tensors.size() > kMaxTensorsInFile) return Fail("it is past the limit of {} tensors", kMaxTensorsInFile);
  if (file.tensors.empty() && !input.options.lists_unsaved)
    return Fail("this msprobe dump holds no tensors, only statistics, which only `diff` reads");
  return file;
}

}  // namespace dumpdiff
