#include "pipeline/model/nights.h"

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The marks are summed, and the sums of FNV hashes of names that differ in a few digits would collide.
uint64_t Scrambled(uint64_t hash) {
  hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

}  // namespace

uint64_t ExecutionMarkOf(std::string_view dump_name) { return Scrambled(StableHash(dump_name)); }

uint64_t ExecutionMarkOf(uint64_t stable_hash_of_name) { return Scrambled(stable_hash_of_name); }

uint64_t KernelMarkOf(std::string_view dump_name) {
  enum Field { kTask, kSeq, kCallop, kRootHash, kFuncHash, kRawMagic, kTime };
  uint64_t hash = StableHash("");
  for (int field = kTask; field <= kTime; ++field) {
    const std::string_view text = TakeUntil('_', dump_name);
    if (field == kCallop || field == kFuncHash) hash = StableHash(text, hash);
  }
  return Scrambled(StableHash(dump_name, hash));
}

}  // namespace dumpdiff
