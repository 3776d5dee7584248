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
          # A static binary runs on every Linux, so its wheel gets the tags of both C libraries.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, tags: --compatibility manylinux2014 musllinux_1_2 }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - name: Build, check and pack
        run: |
          rustup target add "$TARGET"
          cargo install --locked --no-track --path . --target "$TARGET" --root stage
          stage/bin/bisect-driver --canary
          cp LICENSE README.md docs/bisect-driver.1 stage
          tar -czf "bisect-driver-$GITHUB_REF_NAME-$TARGET.tar.gz" -C stage .
      - uses: astral-sh/setup-uv@v7
      - name: Build and check the wheel
        run: |
          uvx maturin build --release --target "$TARGET" --out . ${{ matrix.tags }}
          uvx --from ./bisect_driver-*.whl bisect-driver --canary
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            bisect-driver-*.tar.gz
            bisect_driver-*.whl

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum bisect* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes bisect* SHA256SUMS
