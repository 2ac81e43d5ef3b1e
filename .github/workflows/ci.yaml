name: Test and release

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The tests start a Kubernetes node, in namespaces and on a disk of their own.
    container:
      image: debian:12
      options: --privileged --cgroupns=host
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}  # the upgrade test builds the last release
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: cache-${{ github.sha }}
          restore-keys: cache-
      - run: git config --global --add safe.directory "$PWD" && .ci/run
      - run: make test-long
      - if: github.ref_type == 'tag'
        run: |
          test "$GITHUB_REF_NAME" = "v$(build/bin/amvgpud --version)"
          make image package
          cp build/images/amvgpu.tar "build/packages/amvgpu-image-${GITHUB_REF_NAME#v}.tar"
      - if: github.ref_type == 'tag'
        uses: actions/upload-artifact@v4
        with: {name: packages, path: build/packages}

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: packages}
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sums=$(sha256sum -- *) && echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *
