#!/usr/bin/env bash
# Runs every check: formatting, lints, documentation and tests. Needs only a Rust toolchain and a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")"

cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- --deny warnings
RUSTDOCFLAGS="--deny warnings" cargo doc --locked --workspace --no-deps --lib
cargo test --locked --workspace
