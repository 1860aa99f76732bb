#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to cmake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
cmake -B build -G Ninja -DCMAKE_UNITY_BUILD=ON -DDUMPDIFF_TESTS=ON -DDUMPDIFF_BENCHMARKS=ON --log-level=WARNING \
  -DDUMPDIFF_PYTHON=ON -DPython_EXECUTABLE=/usr/bin/python3 "$@"
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
