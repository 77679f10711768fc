name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Install kpt, which conda-forge does not have
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download v1.0.0-beta.56 --repo kptdev/kpt --pattern kpt_linux_amd64 --dir "$RUNNER_TEMP"
          sudo install "$RUNNER_TEMP/kpt_linux_amd64" /usr/local/bin/kpt
      - name: Allow the user namespace in which the tests run the image
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The tests need Linux. This keeps a release from being the first build for another system.
  compile:
    strategy:
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - run: cargo clippy --locked -- -D warnings
      - run: cargo run --locked -- fix examples/stream && cargo run --locked -- check examples/stream
