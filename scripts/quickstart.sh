#!/usr/bin/env bash
# Installs what is missing, builds build/dumpdiff, and verifies a simulated run with planted faults.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
cmake -B build -G Ninja -DCMAKE_UNITY_BUILD=ON --log-level=WARNING
cmake --build build --parallel "$(nproc)"

cd build
rm -rf demo-run
./dumpdiff demo demo-run
echo
status=0
./dumpdiff verify demo-run --out demo-results || status=$?
if ((status != 1)); then
  echo "The planted faults should have given exit status 1, not $status." >&2
  exit 2
fi
echo
echo "The planted faults were found. The program is build/dumpdiff; open build/demo-results/report.html."
