#!/usr/bin/env bash
# Installs dumpdiff in scratch folders outside the checkout and uses it there.
# It needs `scripts/install-packages.sh build test package`, and no root.
#
#   scripts/check-install.sh [WAY...]      the default is: packages clone
#
#   packages    the .tar.gz and the .deb of the finished build in $BUILD (default: build)
#   install     cmake --install of that build
#   clone       a build of the last commit, cloned from a file:// URL
#   pip         pip install of the checkout and of its git URL, with the packages of $PYTHON (default: python3)
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
build=$(realpath "${BUILD:-build}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "check-install: $*" >&2
  exit 1
}

# Runs a command that must exit with the given status, and shows its output only if it does not.
expect() {
  local wanted=$1 status=0
  shift
  "$@" >"$scratch/log" 2>&1 || status=$?
  ((status == wanted)) || fail "$(tail -n 40 "$scratch/log")"$'\n'"status $status instead of $wanted from: $*"
}

printed() { grep -Eq -- "$1" "$scratch/log" || fail "$(cat "$scratch/log")"$'\n'"the text above lacks: $1"; }

check_program() {
  local prefix=$1 program=$1/bin/dumpdiff commands command
  expect 0 "$program" --version
  printed '^dumpdiff [0-9.]+ \(\w+\)$'
  expect 0 "$program" demo run
  expect 1 "$program" verify run --out results
  expect 0 cat results/summary.json
  printed '"pass": *[1-9]'

  # shellcheck disable=SC2016
  commands=$(bash -c 'source "$1"; COMP_WORDS=(dumpdiff ""); COMP_CWORD=1; _dumpdiff; echo "${COMPREPLY[@]}"' - \
    "$prefix/share/bash-completion/completions/dumpdiff")
  [[ $commands == *verify* ]] || fail "the completion offers no verify"
  for command in ${commands%% --*}; do
    expect 0 "$program" "$command" --help
    printed "dumpdiff $command "
    expect 0 grep -q "^.SS dumpdiff $command" "$prefix/share/man/man1/dumpdiff.1"
  done
}

check_prefix() (
  prefix=$1
  cd "$(mktemp -d -p "$scratch")"
  check_program "$prefix"
  expect 0 cmake -S "$prefix/share/doc/dumpdiff/examples" -B examples -DCMAKE_PREFIX_PATH="$prefix"
  expect 0 cmake --build examples
  expect 0 examples/capture_replay recording
  expect 0 "$prefix/bin/dumpdiff" diff recording/execution_{0,2}.safetensors --rule exact
  echo "works: $2"
)

by_packages() {
  expect 0 cpack --config "$build/CPackConfig.cmake" -B "$scratch/packages"
  mkdir "$scratch/tar"
  tar -xf "$scratch"/packages/*.tar.gz -C "$scratch/tar" --strip-components 1
  check_prefix "$scratch/tar" "the .tar.gz"
  if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "skipped: the .deb, which needs dpkg-dev"
    return
  fi
  expect 0 dpkg-deb --field "$scratch"/packages/*.deb Depends
  printed 'libtbb'
  expect 0 apt-get install --simulate --allow-downgrades "$scratch"/packages/*.deb
  dpkg-deb --extract "$scratch"/packages/*.deb "$scratch/deb"
  check_prefix "$scratch/deb/usr" "the .deb"
}

by_install() {
  expect 0 cmake --install "$build" --prefix "$scratch/installed"
  check_prefix "$scratch/installed" "cmake --install"
}

by_clone() {
  local clone=$scratch/clone
  expect 0 git clone "file://$checkout" "$clone"
  expect 0 cmake -S "$clone" -B "$clone/build" -DCMAKE_UNITY_BUILD=ON
  expect 0 cmake --build "$clone/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  expect 0 cmake --install "$clone/build" --prefix "$scratch/from-clone"
  rm -rf "$clone"
  check_prefix "$scratch/from-clone" "a clone"
}

by_pip() {
  local source venv
  for source in "$checkout" "git+file://$checkout@$(git rev-parse HEAD)"; do
    venv=$(mktemp -d -p "$scratch")
    expect 0 "${PYTHON:-python3}" -m venv --system-site-packages --without-pip "$venv"
    expect 0 "$venv/bin/python" -m pip install --no-index --no-build-isolation "$source"
    expect 1 "$venv/bin/python" -I -c 'import dumpdiff, numpy as np; dumpdiff.assert_close(-np.arange(99.), np.arange(99.))'
    printed 'Symptom: negated'
    expect 0 ls "$venv"/lib/python*/site-packages/dumpdiff/{py.typed,_native.pyi}
    echo "works: pip install $source"
  done
}

(($# > 0)) || set -- packages clone
for way in "$@"; do
  declare -F "by_$way" >/dev/null || fail "'$way' is none of: packages install clone pip"
done
for way in "$@"; do "by_$way"; done
