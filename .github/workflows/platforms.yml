# Runs the tests on real Windows and macOS, which `.ci/run` cannot.
name: platforms
on: [push, pull_request]
jobs:
  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --test windows -- --include-ignored --skip "containers::"
  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --lib --test cue
      - run: cargo run --locked -- --ivk-dir examples/hello hello
