name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow user namespaces, in which the tests run
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: target/conda/bin/cargo-deny check advisories
  macos:
    runs-on: macos-15
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: cargo clippy --locked --workspace -- -D warnings
      # The suite needs Linux's namespaces.
      - run: cargo test --locked --workspace --exclude hushgate
      - run: cargo run --locked --package hushgate -- demo
