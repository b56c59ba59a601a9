CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
export PATH := $(PATH):$(CACHE)/ivk-tools/bin:$(CACHE)/ivk-lint/bin

TARGET := $(or $(CARGO_TARGET_DIR),target)
STATIC := $(TARGET)/$(shell uname -m)-unknown-linux-musl/release/ivk

.PHONY: example static windows macos test test-plain test-windows lint lint-others bench fuzz dist install uninstall

example: static
	cd examples/hello && ../../dist/ivk cmd hello

static:
	@scripts/setup static
	scripts/cargo-musl build --release --locked
	install -D $(STATIC) dist/ivk

windows:
	scripts/cargo-windows build --release --locked
	install -D $(TARGET)/x86_64-pc-windows-gnu/release/ivk.exe dist/ivk.exe

macos:
	scripts/cargo-macos build --release --locked
	install -D $(TARGET)/aarch64-apple-darwin/release/ivk dist/ivk-macos

dist/ivk:
	$(MAKE) static

test: static
	@scripts/setup test
	IVK_TEST_BINARY="$(CURDIR)/dist/ivk" cargo test --locked --no-fail-fast

# The code that macOS runs, as far as it can be tested on Linux.
test-plain:
	@scripts/setup test
	scripts/test-plain

test-windows: dist/ivk
	@scripts/setup test && scripts/setup windows
	IVK_TEST_POWERSHELL="Z:$(CACHE)/ivk-windows/powershell/powershell" scripts/cargo-windows test --locked --test windows
	scripts/wine/container $(TARGET)/x86_64-pc-windows-gnu/debug/ivk.exe dist/ivk

lint:
	@scripts/setup build && scripts/setup lint
	cargo fmt --check
	scripts/check-seams
	cargo clippy --locked --all-targets -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --no-deps --lib
	shellcheck .ci/run $$(grep -rlE '^#!/bin/(ba)?sh' scripts)
	cd scripts/bench && ruff check --no-cache --config pyproject.toml . ../wine/*.py && ruff format --no-cache --config pyproject.toml --check . ../wine/*.py
	cd scripts/bench && mypy --cache-dir=/dev/null . && mypy --cache-dir=/dev/null ../wine/*.py

# The other systems and the other features. A function that macOS lacks shows only in a link.
lint-others:
	scripts/cargo-windows clippy --locked --lib --bins --test windows -- -D warnings
	scripts/cargo-macos clippy --locked -- -D warnings
	scripts/cargo-macos build --locked
	cargo clippy --locked --no-default-features --features plain-unix -- -D warnings
	! cargo tree --locked --no-default-features | grep openssl

bench: static
	@scripts/setup bench
	scripts/cargo-musl build --release --locked --example bench-library
	python3 scripts/bench $(SUITES)

fuzz:
	scripts/fuzz $(SECONDS)

dist: static
	@scripts/setup dist
	scripts/dist

install: dist/ivk
	scripts/install

uninstall:
	scripts/install --remove
