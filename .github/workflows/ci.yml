name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install what the checkout and .ci/run start from
        run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates curl bzip2 git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/hilo-elixir
            ~/.cache/hilo-haskell
            ~/.cache/hilo-lint
          key: objects-${{ github.sha }}
          restore-keys: objects-
      - run: git config --global --add safe.directory "$PWD" && .ci/run
