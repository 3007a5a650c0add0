#!/usr/bin/env bash
# Runs every check: formatting, lints, documentation and tests. Needs Rust, a C++ compiler, Python 3.10+ and Node.js 20+.
set -euo pipefail
cd "$(dirname "$0")"

cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
if ! command -v chromium chromium-browser google-chrome >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core
fi

npm ci --silent
npm run --silent check

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- --deny warnings
RUSTDOCFLAGS="--deny warnings" cargo doc --locked --workspace --no-deps --lib
cargo test --locked --workspace

[ -x target/venv/bin/python ] || python3 -m venv target/venv
source target/venv/bin/activate
pip install --quiet 'pip>=25.1'
pip install --quiet --group dev
maturin develop --locked
ruff format --check
ruff check
mypy
pytest --quiet
