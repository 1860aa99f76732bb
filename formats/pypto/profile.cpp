#include "formats/pypto/profile.h"

#include <simdjson.h>

#include <algorithm>
#include <tuple>

#include "formats/io/input_file.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr uint32_t kProfiledTaskBits = 0x03FFFFFF;

bool ProfiledEarlier(const ProfiledTask& a, const ProfiledTask& b) {
  return std::tie(a.core, a.task, a.seq) < std::tie(b.core, b.task, b.seq);
}

Status ReadCoreTasks(simdjson::dom::element core, std::vector<ProfiledTask>& tasks) {
  int64_t block = 0;
  simdjson::dom::array entries;
  if (core["blockIdx"].get(block) != simdjson::SUCCESS || core["tasks"].get(entries) != simdjson::SUCCESS) {
    return Fail("a core lacks an integer blockIdx or a list of tasks");
  }
  for (const simdjson::dom::element entry : entries) {
    int64_t task = 0;
    int64_t seq = 0;
    ProfiledTask profiled;
    for (const auto& [key, field] :
         {std::pair("taskId", &task), {"seqNo", &seq}, {"execStart", &profiled.start}, {"execEnd", &profiled.end}}) {
      const simdjson::error_code error = entry[key].get(*field);
      if (error == simdjson::NO_SUCH_FIELD && field == &seq) continue;  // PyPTO's own tools take that for 0
      if (error != simdjson::SUCCESS) return Fail("a task of core {} lacks an integer {}", block, key);
    }
    profiled.core = static_cast<int32_t>(block);
    profiled.task = static_cast<uint32_t>(task) & kProfiledTaskBits;
    profiled.seq = static_cast<uint16_t>(seq);
    tasks.push_back(profiled);
  }
  return {};
}

}  // namespace

Result<Profile> Profile::Parse(Bytes json) {
  if (json.size() > kMaxProfileBytes) return Fail("larger than {} MiB", kMaxProfileBytes >> 20);
  const std::string_view text = WithoutBom(AsText(json));
  if (text.empty()) return Fail("the file is empty");
  simdjson::dom::parser parser;
  simdjson::dom::array cores;
  if (const auto error = parser.parse(text.data(), text.size()).get(cores); error != simdjson::SUCCESS) {
    return Fail("not a JSON list of cores ({})", simdjson::error_message(error));
  }
  Profile profile;
  for (const simdjson::dom::element core : cores) {
    if (Status read = ReadCoreTasks(core, profile.tasks_); !read) return Forward(read);
  }
  std::stable_sort(profile.tasks_.begin(), profile.tasks_.end(), ProfiledEarlier);
  return profile;
}

Result<Profile> Profile::Read(const std::string& path) { return ParseFile(path, Parse); }

const ProfiledTask* Profile::Find(int32_t core, uint32_t task, int64_t seq) const {
  const ProfiledTask wanted{core, task & kProfiledTaskBits, static_cast<uint16_t>(seq)};
  const auto after = std::upper_bound(tasks_.begin(), tasks_.end(), wanted, ProfiledEarlier);
  return after == tasks_.begin() || ProfiledEarlier(after[-1], wanted) ? nullptr : &after[-1];
}

}  // namespace dumpdiff
