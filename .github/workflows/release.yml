name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions: {}
defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      rust: ${{ steps.read.outputs.rust }}
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: read
        name: Compare the tag with Cargo.toml
        shell: python3 {0}
        run: |
          import os, sys, tomllib
          package = tomllib.load(open("Cargo.toml", "rb"))["workspace"]["package"]
          if os.environ["GITHUB_REF_NAME"] != "v" + package["version"]:
              sys.exit(f"The tag must be v{package['version']}, as in Cargo.toml.")
          with open(os.environ["GITHUB_OUTPUT"], "a") as output:
              print("rust=" + package["rust-version"], file=output)

  build:
    needs: version
    strategy:
      fail-fast: false
      matrix: &platforms
        include:
          # The containers have glibc 2.28, as RHEL 8 and Debian 10 do.
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - target: aarch64-apple-darwin
            runner: macos-26
          - target: x86_64-apple-darwin
            runner: macos-26-intel
          - target: x86_64-pc-windows-msvc
            runner: windows-2025
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      # So that the binary needs neither a system zlib nor the Visual C++ runtime.
      LIBZ_SYS_STATIC: "1"
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - *checkout
      - &rust
        uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ needs.version.outputs.rust }}
      - run: cargo build --locked --release --target "$TARGET"
      - run: PATH=$PWD/target/$TARGET/release:$PATH packaging/smoke
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ matrix.target }}
          path: target/${{ matrix.target }}/release/htx${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  package:
    needs: [version, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - *checkout
      - *rust
      - &python
        uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v8
        with:
          pattern: binary-*
          path: target/binaries
      - run: pip install -r packaging/requirements-test.txt
      - name: Package every binary
        run: |
          runner=target/binaries/binary-x86_64-unknown-linux-gnu/htx
          chmod +x "$runner"
          packaging/test "$runner"
          for folder in target/binaries/binary-*; do
            packaging/build "$folder"/htx* "${folder##*/binary-}" --runner "$runner"
          done
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: target/dist
          if-no-files-found: error

  install:
    needs: package
    strategy:
      fail-fast: false
      matrix: *platforms
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - *checkout
      - *python
      - &dist
        uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: From the wheel
        run: |
          pip install --no-index --find-links dist higpertext
          packaging/smoke
          pip uninstall --yes higpertext
      - name: From npm
        run: |
          platform=$(node -p 'process.platform + "-" + process.arch')
          version=${GITHUB_REF_NAME#v}
          npm install --global --offline "./dist/higpertext-$version.tgz" "./dist/higpertext-$platform-$version.tgz"
          packaging/smoke

  draft:
    needs: install
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - *dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  # GitHub creates a missing environment with no protection, so each of these also waits for a variable.
  npm:
    needs: draft
    if: vars.PUBLISH_NPM == 'true'
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - *dist
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - name: Publish the binaries, then the package that needs them
        run: |
          version=${GITHUB_REF_NAME#v}
          if [[ $version == *-* ]]; then tag=next; else tag=latest; fi
          for package in ./dist/higpertext-*-"$version.tgz" "./dist/higpertext-$version.tgz"; do
            npm publish "$package" --tag "$tag"
          done

  pypi:
    needs: draft
    if: vars.PUBLISH_PYPI == 'true'
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - *dist
      - run: mkdir wheels && mv dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels

  crates:
    needs: [version, draft]
    if: vars.PUBLISH_CRATES == 'true'
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - *checkout
      - *rust
      # Verified before the token exists, which is short-lived and not for build scripts to see.
      - run: cargo publish --locked --workspace --dry-run
      - id: auth
        uses: rust-lang/crates-io-auth-action@v1
      - run: cargo publish --locked --workspace --no-verify
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}
