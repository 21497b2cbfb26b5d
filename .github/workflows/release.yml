# A tag such as v0.1.0 makes a draft release with the binaries and the VS Code extension.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    strategy:
      matrix:
        # A binary needs a glibc as new as the one that it was built on, so these are not the latest.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release --package sidekeep
      - name: Check that the tag is the version
        run: test "$(target/release/sidekeep --version)" = "sidekeep ${GITHUB_REF_NAME#v}"
      - run: scripts/archive target/release/sidekeep target/archives
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/archives/*
          if-no-files-found: error

  extension:
    runs-on: ubuntu-24.04
    defaults:
      run:
        working-directory: editors/vscode
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Check that the tag is the version
        run: test "v$(jq --raw-output .version package.json)" = "$GITHUB_REF_NAME"
      - run: npm ci --ignore-scripts && npm run package
      - uses: actions/upload-artifact@v4
        with:
          name: extension
          path: editors/vscode/sidekeep.vsix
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
    needs: [binary, extension, licences]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum sidekeep* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes sidekeep* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
