#!/usr/bin/env bash
# Runs clang-tidy on every source and test, or on the folders that match a pattern: scripts/tidy.sh 'pypto|report'
# It reads each folder as one unit, which is several times faster than file by file.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -B build-tidy -G Ninja -DCMAKE_UNITY_BUILD=ON -DDUMPDIFF_TESTS=ON -DDUMPDIFF_BENCHMARKS=ON >/dev/null
cmake --build build-tidy --target dumpdiff_generated >/dev/null
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-tidy/compile_commands.json | sort -u | grep -E "${1:-.}" |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-tidy --quiet --extra-arg=-Wno-unknown-warning-option \
    2> >(grep -v ' generated\.$' >&2)
