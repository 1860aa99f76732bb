#!/usr/bin/env bash
# Installs the missing Debian packages of the given groups of packages.txt: scripts/install-packages.sh build test
set -euo pipefail

wanted=()
while read -r group packages; do
  read -r -a names <<<"$packages"
  if [[ " $* " == *" $group "* ]]; then wanted+=("${names[@]}"); fi
done <"$(dirname "$0")/packages.txt"

if ! command -v apt-get >/dev/null; then
  echo "This is not a Debian system, so nothing is installed. The build needs the equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
  if [[ $status != installed ]]; then missing+=("$package"); fi
done
if ((${#missing[@]} == 0)); then exit 0; fi

as_root=()
if ((EUID == 0)); then
  echo "Installing with apt-get: ${missing[*]}"
elif command -v sudo >/dev/null; then
  echo "Installing with sudo apt-get, which may ask for your password: ${missing[*]}"
  as_root=(sudo)
else
  echo "These packages are missing, and there is no sudo: ${missing[*]}" >&2
  echo "Have root install them, or build from conda-forge as docs/install.md describes." >&2
  exit 2
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
