// The few causes behind the wrong rows of a run, and what the page draws of them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compare/symptoms/portrait.h"
#include "pipeline/model/row.h"

namespace dumpdiff {

inline constexpr size_t kMostCausesPictured = 30;  // of one run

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

// All its text is printable.
struct Cause {
  std::string id;
  std::string func_hash;  // empty where rows have no kernel
  std::string opcode;
  std::string operation;    // the module or call of a recording
  Role role = Role::kNone;  // of the rows where it begins
  std::string symptom;
  std::vector<std::string> source;  // the user's lines, such as "softmax.py:41", the likeliest first
  std::vector<std::string> traits;  // what these rows share, and what is not known about them
  int64_t origins = 0;
  int64_t inherited = 0;
  int64_t failing = 0;  // of both; the others are suspects, or pass with outliers
  int64_t waived = 0;
  int64_t new_failures = 0;
  int64_t new_origins = 0;  // among those
  int64_t worse = 0;
  int64_t flaky = 0;
  double failing_share = 0;  // the largest among its flaky rows
  std::string owner;         // of a waiver that covers it
  NightStrip nights;         // of the rows where it begins
  int64_t runs = 1;
  std::vector<uint32_t> in_runs;    // their numbers in the job
  std::vector<std::string> new_in;  // the identities of the runs in which it is new or worse

  bool IsNews() const { return new_failures + worse > 0; }

  // The example: of the first run in which it is new or worse, or else of the first.
  std::string run;
  std::string device;
  std::string first;
  std::string place;  // "at [16,32], loop_idx_0=1, core 5"
  std::string detail;
  std::string where;
  NamedTask producer;  // these two only for an input that was read early
  NamedTask consumer;
  std::string command;                       // that looks at it
  std::shared_ptr<const Portrait> portrait;  // only a few causes have these two
  std::shared_ptr<const TileMap> map;
};

}  // namespace dumpdiff
