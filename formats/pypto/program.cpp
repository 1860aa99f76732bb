#include "formats/pypto/program.h"

#include <simdjson.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "formats/io/input_file.h"
#include "formats/text/json_pieces.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using JsonElement = simdjson::dom::element;

constexpr std::string_view kFunctionsKey = "functions";

template <typename T>
std::optional<T> MemberOf(JsonElement object, const char* key) {
  T value{};
  return object[key].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

uint64_t HashMemberOf(JsonElement object, const char* key) {
  return ParseUnsigned(MemberOf<std::string_view>(object, key).value_or("")).value_or(0);
}

// `magic_of` finds the number in an item. An absent list is empty.
template <typename MagicOf>
Status ReadMagicList(JsonElement object, const char* key, MagicOf magic_of, std::vector<int64_t>& magics) {
  const std::optional<simdjson::dom::array> items = MemberOf<simdjson::dom::array>(object, key);
  if (!items) return {};
  for (const JsonElement item : *items) {
    if (magic_of(item).get(magics.emplace_back()) != simdjson::SUCCESS) return Fail("{} lacks a magic number", key);
  }
  return {};
}

bool IsPyptosOwnFile(std::string_view file) {
  return file.ends_with(".cpp") || file.ends_with(".cc") || file.ends_with(".h") || file.ends_with(".hpp");
}

class FunctionReader {
 public:
  explicit FunctionReader(std::vector<std::string>& files) : files_(files) {}

  Status Read(JsonElement json, ProgramFunction& function) {
    const std::optional<int64_t> magic = MemberOf<int64_t>(json, "funcmagic");
    const auto operations = MemberOf<simdjson::dom::array>(json, "operations");
    if (!magic || !operations) return Fail("a function lacks an integer funcmagic or a list of operations");
    function.magic = *magic;
    function.hash = HashMemberOf(json, "hash");
    function.root_magic = MemberOf<int64_t>(json, "root_func_magic").value_or(-1);
    const auto first_of_pair = [](JsonElement pair) { return pair.at(0); };
    const auto raw_magic = [](JsonElement tensor) { return tensor["rawmagic"]; };
    Status read = ReadMagicList(json, "incasts", first_of_pair, function.inputs);
    if (read) read = ReadMagicList(json, "outcasts", first_of_pair, function.outputs);
    if (read) read = ReadMagicList(json, "rawtensors", raw_magic, function.raw_magics);
    for (const JsonElement operation : *operations) {
      if (read) read = Read(operation, function.operations.emplace_back());
    }
    if (!read) return Forward(fmt::format("function {}", *magic), read);
    return {};
  }

 private:
  Status Read(JsonElement json, ProgramOperation& operation) {
    const std::optional<int64_t> magic = MemberOf<int64_t>(json, "opmagic");
    const std::optional<std::string_view> opcode = MemberOf<std::string_view>(json, "opcode");
    if (!magic || !opcode) return Fail("an operation lacks an integer opmagic or an opcode");
    operation.magic = *magic;
    operation.opcode = *opcode;
    operation.subgraph = MemberOf<int64_t>(json, "subgraphid").value_or(-1);
    operation.callee = HashMemberOf(json, "calleehash");
    const std::string_view file = MemberOf<std::string_view>(json, "file").value_or("");
    const int64_t line = MemberOf<int64_t>(json, "line").value_or(0);
    if (!file.empty() && line > 0 && !IsPyptosOwnFile(file)) {
      const auto [entry, added] = file_numbers_.try_emplace(file, static_cast<uint32_t>(files_.size()));
      if (added) files_.emplace_back(file);
      operation.line = {entry->second, line};
    }
    const auto itself = [](JsonElement item) { return item; };
    if (Status read = ReadMagicList(json, "ioperands", itself, operation.inputs); !read) return read;
    return ReadMagicList(json, "ooperands", itself, operation.outputs);
  }

  std::vector<std::string>& files_;
  std::unordered_map<std::string_view, uint32_t> file_numbers_;
};

// Its lines number the files on their own.
struct ProgramPiece {
  std::vector<ProgramFunction> functions;
  std::vector<std::string> files;
};

// Its memory serves one piece after another.
class PieceParser {
 public:
  Result<ProgramPiece> Parse(const JsonPieces& pieces, size_t number) {
    pieces.Write(number, text_);
    simdjson::dom::array functions;
    if (const auto error = parser_.parse(text_)[kFunctionsKey].get(functions); error != simdjson::SUCCESS)
      return Fail("not JSON with a list of functions ({})", simdjson::error_message(error));
    ProgramPiece piece;
    FunctionReader reader(piece.files);
    for (const JsonElement each : functions) {
      int64_t type = 0;
      if (JsonElement stated;
          each["graphtype"].get(stated) == simdjson::SUCCESS && stated.get(type) != simdjson::SUCCESS)
        return Fail("a function's graphtype is not an integer");
      if (type < static_cast<int64_t>(GraphType::kTileGraph) || type > static_cast<int64_t>(GraphType::kLeaf)) continue;
      ProgramFunction& function = piece.functions.emplace_back(ProgramFunction{static_cast<GraphType>(type)});
      if (Status read = reader.Read(each, function); !read) return Forward(read);
    }
    return piece;
  }

 private:
  std::string text_;
  simdjson::dom::parser parser_;
};

std::vector<Result<ProgramPiece>> ParseInPieces(std::string_view padded_json, size_t piece_bytes) {
  const JsonPieces pieces(padded_json, kFunctionsKey, piece_bytes);
  std::vector<Result<ProgramPiece>> parsed(pieces.Count());
  tbb::enumerable_thread_specific<PieceParser> parsers;
  // Isolated, since another task that this thread took up meanwhile might wait for the program.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, parsed.size(),
                      [&](size_t number) { parsed[number] = parsers.local().Parse(pieces, number); });
  });
  return parsed;
}

}  // namespace

Result<Program> Program::Parse(Bytes json, size_t piece_bytes) {
  std::string padded(AsText(json));
  padded.resize(json.size() + kJsonPadding);
  return ParsePadded(AsBytes(padded).first(json.size()), piece_bytes);
}

Result<Program> Program::ParsePadded(Bytes json, size_t piece_bytes) {
  if (json.size() > kMaxProgramBytes) return Fail("larger than {} MiB", kMaxProgramBytes >> 20);
  const std::string_view text = WithoutBom(AsText(json));
  if (text.empty()) return Fail("the file is empty");
  Program program;
  std::unordered_map<std::string, uint32_t> file_numbers;
  for (Result<ProgramPiece>& piece : ParseInPieces(text, piece_bytes)) {
    if (!piece) return Forward(piece);
    std::vector<uint32_t> renumbered;
    for (const std::string& file : piece->files) {
      const auto [entry, added] = file_numbers.try_emplace(file, static_cast<uint32_t>(program.files_.size()));
      if (added) program.files_.push_back(file);
      renumbered.push_back(entry->second);
    }
    for (ProgramFunction& function : piece->functions) {
      for (ProgramOperation& operation : function.operations) {
        if (operation.line) operation.line->file = renumbered[operation.line->file];
      }
      program.Add(std::move(function));
    }
  }
  return program;
}

void Program::Add(ProgramFunction function) {
  const size_t number = functions_.size();
  by_magic_.emplace(function.magic, number);
  by_hash_[function.hash].push_back(number);
  if (function.type == GraphType::kTileGraph) tile_graphs_.emplace(function.root_magic, number);
  functions_.push_back(std::move(function));
}

Result<std::string> ProgramWithOnly(const std::set<int64_t>& magics, Bytes json) {
  const std::string_view text = WithoutBom(AsText(json));
  simdjson::dom::parser parser;
  simdjson::dom::object members;
  if (const auto error = parser.parse(text.data(), text.size()).get(members); error != simdjson::SUCCESS)
    return Fail("not a JSON object ({})", simdjson::error_message(error));
  std::string others;
  std::string kept;
  for (const simdjson::dom::key_value_pair member : members) {
    simdjson::dom::array functions;
    if (member.key != kFunctionsKey || member.value.get(functions) != simdjson::SUCCESS) {
      others += simdjson::minify(member) + ',';
      continue;
    }
    for (const JsonElement function : functions) {
      const std::optional<int64_t> magic = MemberOf<int64_t>(function, "funcmagic");
      if (magic && magics.contains(*magic)) kept += (kept.empty() ? "" : ",") + simdjson::minify(function);
    }
  }
  return fmt::format("{{{}\"functions\":[{}]}}\n", others, kept);
}

Result<Program> Program::Read(const std::string& path) {
  return ParseFile(path, [](Bytes json) { return ParsePadded(json, kProgramPieceBytes); }, {.padding = kJsonPadding});
}

const ProgramFunction* Program::ByMagic(int64_t magic) const {
  const auto found = by_magic_.find(magic);
  return found == by_magic_.end() ? nullptr : &functions_[found->second];
}

const ProgramFunction* Program::TileGraphOf(const ProgramFunction& root) const {
  const auto found = tile_graphs_.find(root.magic);
  return found == tile_graphs_.end() ? nullptr : &functions_[found->second];
}

std::vector<const ProgramFunction*> Program::ByHash(GraphType type, uint64_t hash) const {
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end()) return {};
  std::vector<const ProgramFunction*> functions;
  for (const size_t number : found->second) {
    if (functions_[number].type == type) functions.push_back(&functions_[number]);
  }
  return functions;
}

std::string Program::TextOf(SourceLine line) const { return fmt::format("{}:{}", files_[line.file], line.number); }

}  // namespace dumpdiff
