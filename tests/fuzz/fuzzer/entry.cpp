// libFuzzer's entry points: fuzzer --target=NAME [libFuzzer's arguments]. Without a target it lists them all.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/targets.h"

namespace {

dumpdiff::fuzz::Target chosen_target;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (const auto& [name, target] : dumpdiff::fuzz::AllTargets()) {
    if (*argc == 1) std::puts(name.c_str());
    if (*argc > 1 && (*argv)[1] == "--target=" + name) chosen_target = target;
  }
  if (chosen_target) return 0;
  if (*argc > 1)
    std::fputs("the first argument must be --target=NAME; without arguments the names are listed\n", stderr);
  std::exit(*argc == 1 ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
