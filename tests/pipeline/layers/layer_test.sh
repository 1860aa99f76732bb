#!/usr/bin/env bash
# layer_test.sh COMPILER INCLUDE_PATH LAYER...: with that path, the compiler finds the headers of just those layers.
set -euo pipefail
compiler=$1
include_path=$2
allowed=" ${*:3} "

if grep -rn '#include "\.\./' pipeline; then exit 1; fi
for folder in pipeline/*/ pipeline/sources/*/; do
  layer=$(basename "$folder")
  [[ $layer != sources ]] || continue
  header=$(find "$folder" -name '*.h' -print -quit)
  # The compiler also looks in its working folder.
  found=$(cd / && CPATH=$include_path "$compiler" -E -P -x c++ - <<<"#if __has_include(\"$header\")
$layer
#endif")
  expected=
  if [[ $allowed == *" $layer "* ]]; then expected=$layer; fi
  [[ ${found//[[:space:]]/} == "$expected" ]] || { echo "$header: found '$found', expected '$expected'" && exit 1; }
done
