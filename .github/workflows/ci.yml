# The black-box tests on Linux with both kinds of back end, and on macOS.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  black-box:
    name: ${{ matrix.runner }}, ${{ matrix.back-ends }} back ends
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, back-ends: linux }
          - { runner: ubuntu-24.04, back-ends: portable }
          - { runner: macos-15, back-ends: portable }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      CARGO_INCREMENTAL: "0"
      CARGO_PROFILE_DEV_DEBUG: "0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Allow user namespaces, which Ubuntu's AppArmor policy forbids
        if: runner.os == 'Linux'
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - if: matrix.back-ends == 'linux'
        shell: bash
        run: |
          # shellcheck source=/dev/null
          source scripts/install.sh
          need_black_box
          cargo test --locked --workspace --test blackbox
      - if: matrix.back-ends == 'portable'
        run: scripts/test-portable
