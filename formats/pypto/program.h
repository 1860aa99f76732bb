// program.json: the compiled program, with the user's source line on most operations.
//
// Each path through a loop body is a tile graph. Its operations are divided into subgraphs, and its root has one CALL
// for each, of a leaf: the kernel that the device runs. Code of the same structure shares a leaf, which has the lines
// and the magic numbers of its first user.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr std::string_view kProgramFileName = "program.json";
inline constexpr size_t kMaxProgramBytes = size_t{512} << 20;
inline constexpr size_t kProgramPieceBytes = size_t{256} << 10;

struct SourceLine {
  uint32_t file = 0;  // see Program::TextOf
  int64_t number = 0;

  auto operator<=>(const SourceLine&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

struct ProgramOperation {
  int64_t magic = 0;  // unique only within its function
  std::string opcode;
  std::vector<int64_t> inputs;  // tensor magics
  std::vector<int64_t> outputs;
  int64_t subgraph = -1;
  uint64_t callee = 0;             // the hash of a CALL's leaf
  std::optional<SourceLine> line;  // none if it lies in PyPTO's own C++
};

// The values are the file's.
enum class GraphType : uint8_t { kTileGraph = 1, kRoot = 2, kLeaf = 3 };

struct ProgramFunction {
  GraphType type = GraphType::kLeaf;
  int64_t magic = 0;
  uint64_t hash = 0;
  int64_t root_magic = -1;  // of a tile graph
  std::vector<ProgramOperation> operations;
  std::vector<int64_t> inputs;  // tensor magics; in a leaf, item k is the dump's input<k>
  std::vector<int64_t> outputs;
  std::vector<int64_t> raw_magics;
};

class Program {
 public:
  // Both parse the functions on all threads, about `piece_bytes` of them at a time.
  static Result<Program> Parse(Bytes json, size_t piece_bytes = kProgramPieceBytes);
  static Result<Program> Read(const std::string& path);

  // Null if there is none.
  const ProgramFunction* ByMagic(int64_t magic) const;
  const ProgramFunction* TileGraphOf(const ProgramFunction& root) const;
  // Functions of one structure have one hash.
  std::vector<const ProgramFunction*> ByHash(GraphType type, uint64_t hash) const;

  const std::string& FileOf(SourceLine line) const { return files_[line.file]; }
  // "kernels/softmax.py:41"
  std::string TextOf(SourceLine line) const;

 private:
  static Result<Program> ParsePadded(Bytes json, size_t piece_bytes);
  void Add(ProgramFunction function);

  std::vector<ProgramFunction> functions_;
  std::vector<std::string> files_;
  std::unordered_map<int64_t, size_t> by_magic_;
  std::unordered_map<int64_t, size_t> tile_graphs_;  // by the magic of their root
  std::unordered_map<uint64_t, std::vector<size_t>> by_hash_;
};

// The text of a program without the functions of other magics.
Result<std::string> ProgramWithOnly(const std::set<int64_t>& magics, Bytes json);

}  // namespace dumpdiff
