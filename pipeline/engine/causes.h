// The few causes behind the wrong rows of a run.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "compare/symptoms/portrait.h"
#include "pipeline/engine/row.h"

namespace dumpdiff {

// How a task or tile is drawn. Later ones are worse.
enum class Mark : uint8_t { kRight, kNotCompared, kInherited, kOrigin };

// The tiles of a merged tensor, seen along the two axes that they divide most finely.
struct TileMap {
  std::string name;
  Shape axes;
  Shape extent;
  std::vector<int64_t> tiles;  // row, column, height, width and mark of each
  Shape example;               // row, column, height and width
  int64_t left_out = 0;
};

struct NamedTask {
  int64_t seq = 0;
  int64_t task = 0;
  std::string func_hash;  // empty if there is no such task
};

// Its text is printable.
struct Cause {
  std::string id;
  std::string func_hash;  // empty where rows have no kernel
  std::string opcode;
  std::string role;  // of the rows where it begins; empty where nothing is traced
  std::string symptom;
  std::vector<std::string> source;  // the user's lines, such as "softmax.py:41", the likeliest first
  std::vector<std::string> traits;  // what these rows share, and what is not known about them
  int64_t origins = 0;
  int64_t inherited = 0;
  int64_t failing = 0;  // of both; the others are suspects, or pass with outliers
  int64_t waived = 0;
  int64_t new_failures = 0;
  int64_t runs = 1;

  // The example.
  std::string run;
  std::string device;
  std::string first;
  std::string place;  // "at [16,32], loop_idx_0=1, core 5"
  std::string detail;
  NamedTask producer;  // these two only for an input that was read early
  NamedTask consumer;
  std::string command;  // that looks at it
  Portrait portrait;
  TileMap map;
};

// A cause that begins at `row`, which is its example so far. Its id is made from kernel, symptom and role alone.
Cause CauseAt(const Row& row);
std::string CauseIdOf(const Row& row);

// "scaled in kernel 1558392017 (A_MUL_B)"
std::string FaultTextOf(const Cause& cause);
// "matmul.py:12: scaled (A_MUL_B)"; without a source line, the same as FaultTextOf.
std::string HeadlineOf(const Cause& cause);

// Counts the rows of each cause, and gives a cause to wrong rows that nobody traced.
class CauseBook {
 public:
  // `causes` has those that the source found, earliest first.
  explicit CauseBook(std::vector<Cause>& causes);

  void Enter(Row& row);
  // Drops the causes without rows, and returns the example of each other one.
  std::vector<const Row*> Close();

 private:
  std::vector<Cause>& causes_;
  std::unordered_map<std::string, size_t> numbers_;  // by id
  std::vector<const Row*> examples_;
};

}  // namespace dumpdiff
