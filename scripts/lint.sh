#!/usr/bin/env bash
# Installs what is missing, and runs the formatters' checks, the linters and the type checker.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test lint
sources=(formats compare pipeline bench tests scripts)
find "${sources[@]}" \( -name '*.cpp' -o -name '*.h' \) -print0 | xargs -0 clang-format --dry-run --Werror
find "${sources[@]}" -name '*.sh' -print0 | xargs -0 shellcheck .ci/run
/usr/bin/python3 -m flake8 "${sources[@]}"
find bench scripts \( -name '*.py' -o -name '*.pyi' \) -print0 | xargs -0 /usr/bin/python3 -m mypy --cache-dir build-mypy
scripts/tidy.sh
