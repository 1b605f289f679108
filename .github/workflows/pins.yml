name: Pinned versions

on:
  pull_request:
    paths: [pins.toml, src/binaries/**, src/control_plane/**, ci/test-pins, .github/workflows/pins.yml]
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  official:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked
      - run: ci/test-pins target/debug/dryrun official
