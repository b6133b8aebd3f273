#!/usr/bin/env bash
# Runs the libFuzzer targets of build/fuzz, each from the corpus that earlier runs left there.
# Usage: fuzz.sh SECONDS [NAME]...
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
names=("$@")
if ((${#names[@]} == 0)); then
  for program in build/fuzz/tests/fuzz_*; do names+=("${program##*/fuzz_}"); done
fi

export HILO_TEST_SOURCE_DIR=$PWD HILO_TEST_SHARED_DIR=${HILO_TEST_SHARED_DIR:-$PWD/../shared}
for name in "${names[@]}"; do
  export HILO_FUZZ_CORPUS=build/fuzz/corpus/$name
  mkdir -p "$HILO_FUZZ_CORPUS" build/fuzz/findings
  "build/fuzz/tests/fuzz_$name" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 \
    -print_funcs=0 -print_final_stats=1 -artifact_prefix="build/fuzz/findings/$name-" "$HILO_FUZZ_CORPUS"
done
