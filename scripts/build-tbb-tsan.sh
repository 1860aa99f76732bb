#!/usr/bin/env bash
# Builds Debian's oneTBB source with ThreadSanitizer and installs it in the given folder. TSan cannot see the
# synchronisation inside the packaged library, and would report a race for whatever one node hands to the next.
set -euo pipefail
prefix=$(realpath -m "$1")
[[ ! -d $prefix/lib/cmake/TBB ]] || exit 0
"$(dirname "$0")/install-packages.sh" build package

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Source lists of its own leave the system's as they are.
mkdir -p lists/partial sources
shopt -s nullglob
for list in /etc/apt/sources.list{,.d/*.list} /etc/apt/sources.list.d/*.sources; do
  if grep -qs debian "$list"; then sed -E 's/^(Types: )?deb( |$)/\1deb-src\2/' "$list" >"sources/$(basename "$list")"; fi
done
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" source onetbb >/dev/null

cmake -S onetbb-*/ -B build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=RelWithDebInfo -DTBB_SANITIZE=thread \
  -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF -DTBB_ENABLE_IPO=OFF -DCMAKE_INSTALL_LIBDIR=lib \
  -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_MESSAGE=NEVER -DCMAKE_CXX_FLAGS=-Wno-tsan
cmake --build build --target install --parallel "$(nproc)"
