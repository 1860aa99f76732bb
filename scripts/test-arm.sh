#!/usr/bin/env bash
# Cross-compiles the kernels for 64-bit Arm and runs their tests under qemu-user, on NEON and on three widths of SVE.
# It needs `scripts/install-packages.sh arm`, and no root: Arm's libraries are unpacked into build-arm.
# Arguments go to GoogleTest.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-arm
libraries=$build/root/usr/lib/aarch64-linux-gnu

for tool in aarch64-linux-gnu-g++ qemu-aarch64 apt-get cmake; do
  command -v "$tool" >/dev/null || { echo "test-arm: $tool is missing; see the top of $0" >&2 && exit 2; }
done

fetch_libraries() {
  local state=$build/apt package
  mkdir -p "$state"/{lists/partial,packages}
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  "${apt[@]}" update
  (cd "$state/packages" && "${apt[@]}" download libhwy-dev libhwy1 libtbb-dev libtbb12 libfmt-dev libfmt9 \
    libabsl-dev libgtest-dev libgmock-dev libexpected-dev libfast-float-dev)
  for package in "$state"/packages/*.deb; do dpkg-deb --extract "$package" "$state/root"; done
  mv "$state/root" "$build/root"
  rm -r "$state"
}

[[ -d $build/root ]] || fetch_libraries
cmake -S scripts/cmake/arm -B "$build" -DCMAKE_BUILD_TYPE=Release -DARM_ROOT="$build/root" >/dev/null
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# Each processor adds the targets that the ones before it lack.
run() {
  local cpu=$1 filter=$2
  shift 2
  echo "== $cpu"
  qemu-aarch64 -cpu "$cpu" -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" "$build/kernel_tests" \
    --gtest_filter="$filter" --gtest_brief=1 "$@" | tee "$build/log"
  grep -q '^\[  PASSED  \] [1-9]' "$build/log" || { echo "test-arm: no test ran on $cpu" >&2 && exit 1; }
}
run cortex-a72 '*' "$@"
for bytes in 16 32 64; do run "max,sve-default-vector-length=$bytes" '*/SVE*' "$@"; done
