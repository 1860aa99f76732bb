#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, or with the argument `thread` under TSan. Further arguments go to cmake.
set -euo pipefail
cd "$(dirname "$0")/.."

# The vptr check is left out because oneTBB's flow graph fails it. Checks by call compile faster than inline ones.
flags="-fsanitize=address,undefined -fno-sanitize=vptr --param=asan-instrumentation-with-call-threshold=0"
folder=build-address
if [[ ${1:-} == thread ]]; then
  flags="-fsanitize=thread -g1 -Wno-tsan"
  folder=build-thread
  scripts/build-tbb-tsan.sh "$folder/tbb"
  set -- "-DTBB_DIR=$PWD/$folder/tbb/lib/cmake/TBB" "${@:2}"
fi

scripts/install-packages.sh build test
cmake -B "$folder" -G Ninja -DCMAKE_UNITY_BUILD=ON -DDUMPDIFF_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize --log-level=WARNING \
  -DDUMPDIFF_UNIT_PER_TARGET=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
  -DCMAKE_CXX_FLAGS_SANITIZE="-Og $flags -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" "$@"
cmake --build "$folder" --parallel "$(nproc)"
# The sanitizers' own status is 1, which a test could take for a failing tensor.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export TSAN_OPTIONS=exitcode=99:halt_on_error=1:atexit_sleep_ms=0
ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure
