# Pushing a tag such as v0.1.0 publishes that version's archives and krew manifests.
#
# Optional settings of the repository:
#   variable DOWNLOAD_URL           where the archives are served, if not from the GitHub release
#   variable KREW_INDEX_REPOSITORY  OWNER/NAME of a custom krew index to update
#   secret   KREW_INDEX_TOKEN       a token that may push to it
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-amd64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: windows-amd64, runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { platform: windows-arm64, runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the C library for static binaries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - name: Link the C runtime in
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >> "$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          cargo +stable build --release --locked --target "$TARGET" \
            --bin kubectl-whocan --bin kubectl-admit-test --bin kubectl-policy-audit
      - name: Check that each binary runs and has the tag's version
        run: |
          for plugin in whocan admit-test policy-audit; do
            version=$("target/$TARGET/release/kubectl-$plugin" --version)
            test "v${version##* }" = "$GITHUB_REF_NAME"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          if-no-files-found: error
          path: |
            target/${{ matrix.target }}/release/kubectl-*
            !target/${{ matrix.target }}/release/*.d

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Package
        env:
          DOWNLOAD_URL: ${{ vars.DOWNLOAD_URL }}
        run: |
          builds=()
          for folder in built/*; do builds+=("${folder#built/}=$folder"); done
          url=${DOWNLOAD_URL:-$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download}
          release/package --url "${url%/}/$GITHUB_REF_NAME" "${builds[@]}"
          tar -C dist/index -czf dist/krew-index.tar.gz plugins
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*.tar.gz dist/SHA256SUMS krew-manifests/*.yaml
      - name: Check out the custom index
        if: vars.KREW_INDEX_REPOSITORY != ''
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.KREW_INDEX_REPOSITORY }}
          token: ${{ secrets.KREW_INDEX_TOKEN }}
          path: index
      - name: Update the custom index
        if: vars.KREW_INDEX_REPOSITORY != ''
        working-directory: index
        run: |
          cp -R ../dist/index/plugins .
          git add plugins
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com" \
            commit -m "Release Gatehouse $GITHUB_REF_NAME"
          git push
