name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring
      - run: ci/test
      - run: ci/test-install

  action:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: ./
      - id: refused
        uses: ./
        continue-on-error: true
        with:
          paths: crds examples/refused
      - name: The refused examples fail the action
        env:
          EXIT_CODE: ${{ steps.refused.outputs.exit-code }}
        run: test "$EXIT_CODE" = 1
