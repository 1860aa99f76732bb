#!/usr/bin/env bash
# Builds the libFuzzer targets with ASan and UBSan and runs one on each core: scripts/fuzz.sh [SECONDS [TARGET...]]
# The default is 300 seconds for each target, and 0 only builds. It needs `scripts/install-packages.sh build test fuzz`.
# Corpora, logs and finds stay in build-fuzz/work. Once a find is fixed, copy it to tests/fuzz/finds/TARGET/.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-300}
build=$PWD/build-fuzz
work=$build/work

cmake -B "$build" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_UNITY_BUILD=ON \
  -DDUMPDIFF_TESTS=ON -DDUMPDIFF_FUZZER=ON -DCMAKE_CXX_FLAGS_FUZZ="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all" >/dev/null
cmake --build "$build" --target fuzzer dumpdiff --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
((seconds > 0)) || exit 0

targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <("$build/fuzzer")
"${PYTHON:-/usr/bin/python3}" tests/fuzz/write_seeds.py "$build/dumpdiff" "$work/corpus"

TMPDIR=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$TMPDIR"' EXIT
# A reader may ask for more memory than there is; it must then refuse the file.
export TMPDIR ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=1024:quarantine_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1
fuzz_one() {
  local target=$1 outcome="no find"
  local log=$work/$target.log
  mkdir -p "$work"/{corpus,finds}/"$target"
  nice -n 19 "$build/fuzzer" --target="$target" -max_total_time="$seconds" -timeout=120 -malloc_limit_mb=1000000 \
    -close_fd_mask=3 -print_final_stats=1 -artifact_prefix="$work/finds/$target/" "$work/corpus/$target" \
    >"$log" 2>&1 || outcome="FIND, see $log"
  printf '%-12s %10s executions  %s\n' "$target" "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" "$outcome"
  [[ $outcome == "no find" ]]
}
export -f fuzz_one
export build work seconds
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -I '{}' bash -c 'fuzz_one {}'
