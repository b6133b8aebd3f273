#!/usr/bin/env bash
# Runs a command, and fails if a sanitizer reported anything in any process under it. An exit status would not
# show that: many tests expect a child process to fail.
# Usage: with-sanitizers.sh COMMAND...
set -euo pipefail

support=$(cd "$(dirname "$0")/../tests/support" && pwd)
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT

# Tests crash engines and ask for too much memory on purpose. A crash that is not meant fails its test.
common="log_path=$reports/report allocator_may_return_null=1 handle_segv=0 handle_sigbus=0 handle_sigfpe=0"
export ASAN_OPTIONS="$common detect_leaks=1"
export LSAN_OPTIONS="suppressions=$support/lsan.supp print_suppressions=0"
export UBSAN_OPTIONS="$common print_stacktrace=1"
export TSAN_OPTIONS="$common atexit_sleep_ms=0 suppressions=$support/tsan.supp"

status=0
"$@" || status=$?
if grep -rlE '^SUMMARY: |runtime error: ' "$reports" | xargs -r cat | grep ''; then
  echo "The sanitizers reported the faults above." >&2
  status=1
fi
exit "$status"
