#!/usr/bin/env bash
# Runs clang-tidy on every source and test, or on the targets that match a pattern: scripts/tidy.sh 'formats|tests'
# It reads each target as one unit, which is many times faster than file by file.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -B build-tidy -G Ninja -DCMAKE_UNITY_BUILD=ON -DDUMPDIFF_TESTS=ON -DDUMPDIFF_BENCHMARKS=ON \
  -DDUMPDIFF_PYTHON=ON -DPython_EXECUTABLE=/usr/bin/python3 -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
  -DDUMPDIFF_UNIT_PER_TARGET=ON >/dev/null
cmake --build build-tidy --target dumpdiff_generated >/dev/null
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-tidy/compile_commands.json | sort -u | grep -E "${1:-.}" |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-tidy --quiet --extra-arg=-Wno-unknown-warning-option \
    2> >(grep -v ' generated\.$' >&2)
