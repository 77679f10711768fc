name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  # The release stays a draft until all of it is there.
  draft:
    needs: ci
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Compare the tag with the package's version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "the tag is $GITHUB_REF_NAME, but Cargo.toml has $version" >&2
            exit 1
          fi
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  binaries:
    needs: draft
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: krm-mend
          target: ${{ matrix.target }}
          locked: true
          include: LICENSE,README.md
          checksum: sha256
          token: ${{ github.token }}
        env:
          # So that a binary needs no C library of the right version. macOS has no static one.
          RUSTFLAGS: ${{ runner.os != 'macOS' && '-C target-feature=+crt-static' || '' }}

  images:
    needs: draft
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: functions/image/build ${{ matrix.architecture }}.tar
        env:
          KRM_MEND_SOURCE: ${{ github.server_url }}/${{ github.repository }}
      - name: Run it as kustomize and kpt do
        run: |
          docker load --input ${{ matrix.architecture }}.tar
          docker run --rm -i --network none --user nobody localhost/krm-mend:dev \
            <examples/stream/operator.yaml >repaired.yaml
          grep widgets/finalizers repaired.yaml
      - uses: actions/upload-artifact@v6
        with:
          name: image-${{ matrix.architecture }}
          path: ${{ matrix.architecture }}.tar

  publish:
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: image-*
          merge-multiple: true
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Install crane
        run: |
          tools=$(scripts/install-tools crane)
          echo "$tools/crane/bin" >>"$GITHUB_PATH"
      - name: Log in
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          crane auth login "${image%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          echo "IMAGE=$image" >>"$GITHUB_ENV"
      - name: Push both architectures under one name
        run: |
          crane push amd64.tar "$IMAGE-amd64"
          crane push arm64.tar "$IMAGE-arm64"
          crane index append --docker-empty-base --tag "$IMAGE" \
            --manifest "$IMAGE-amd64" --manifest "$IMAGE-arm64"
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false
        env:
          GH_TOKEN: ${{ github.token }}
