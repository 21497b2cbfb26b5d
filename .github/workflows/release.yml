# A tag such as v0.2.0 makes a draft release, with an archive and a .vsix for each platform, and the installers.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  platform:
    strategy:
      matrix:
        # A binary needs a glibc as new as the one that it was built on, so those for Linux are not the latest.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      # Without this, the parts in C are built for the runner's own macOS.
      MACOSX_DEPLOYMENT_TARGET: "13.0"
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release build --release
      - name: Check that the tag is the version
        run: test "$(target/release/sidekeep --version)" = "sidekeep ${GITHUB_REF_NAME#v}"
      - run: scripts/release pack target/release/sidekeep target/files
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/files/*
          if-no-files-found: error

  licences:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          arguments: --locked
          command: check licenses sources
          rust-version: "1.95.0"

  release:
    needs: [platform, licences]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v4
        with:
          path: target/files
          merge-multiple: true
      - run: scripts/release installers target/files
      - run: sha256sum sidekeep* > SHA256SUMS
        working-directory: target/files
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/files/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
