name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  # A Mac cannot build what runs inside a sandbox.
  supervisor:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: scripts/run.sh --version
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: supervisors
          path: build/supervisors
  # Of GitHub's Macs, only those with an Intel CPU can start a virtual machine.
  macos:
    needs: supervisor
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: supervisors
          path: build/supervisors
      - run: |
          brew install ninja boost cxxopts spdlog yaml-cpp libsodium pugixml tomlplusplus libarchive openssl@3 utf8proc
          cmake -B build -G Ninja -DCORDON_WERROR=OFF "-DCORDON_SUPERVISORS=$PWD/build/supervisors/amd64" \
            "-DCMAKE_PREFIX_PATH=$(brew --prefix libarchive)"
          cmake --build build --target cordon_cli
          tests/package/on-a-mac.sh build/cordon
      - if: runner.arch == 'X64'
        run: |
          brew install colima docker
          colima start --memory 6
          tests/package/on-a-mac.sh build/cordon --with-engine
