name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Build, check and pack
        run: |
          rustup target add "$TARGET"
          cargo install --locked --no-track --path . --target "$TARGET" --root stage
          stage/bin/bisect-driver --canary
          cp LICENSE README.md docs/bisect-driver.1 stage
          tar -czf "bisect-driver-$GITHUB_REF_NAME-$TARGET.tar.gz" -C stage .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: bisect-driver-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum bisect-driver-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes bisect-driver-*.tar.gz SHA256SUMS
