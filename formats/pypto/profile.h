// tilefwk_L1_prof_data.json: [{"blockIdx": 24, "tasks": [{"taskId", "seqNo", "execStart", "execEnd"}, ...]}, ...]
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr std::string_view kProfileFileName = "tilefwk_L1_prof_data.json";
inline constexpr size_t kMaxProfileBytes = size_t{1} << 30;

struct ProfiledTask {
  int32_t core = 0;
  uint32_t task = 0;  // the low 26 bits
  uint16_t seq = 0;   // the low 16 bits
  int64_t start = 0;  // in ticks
  int64_t end = 0;
};

class Profile {
 public:
  static Result<Profile> Parse(Bytes json);
  static Result<Profile> Read(const std::string& path);

  // Null if the task was not profiled.
  const ProfiledTask* Find(int32_t core, uint32_t task, int64_t seq) const;

 private:
  std::vector<ProfiledTask> tasks_;  // by core, task and seq
};

}  // namespace dumpdiff
