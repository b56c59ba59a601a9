CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
export PATH := $(PATH):$(CACHE)/ivk-tools/bin:$(CACHE)/ivk-lint/bin

STATIC := $(or $(CARGO_TARGET_DIR),target)/$(shell uname -m)-unknown-linux-musl/release/ivk
SIZE_LIMIT := 11000000

.PHONY: example static test lint bench fuzz dist install uninstall

example: static
	cd examples/hello && ../../dist/ivk cmd hello

static:
	@scripts/setup static
	scripts/cargo-musl build --release --locked
	install -D $(STATIC) dist/ivk
	@test "$$(wc -c <dist/ivk)" -le $(SIZE_LIMIT) || { echo "dist/ivk is over $(SIZE_LIMIT) bytes" >&2; exit 1; }

dist/ivk:
	$(MAKE) static

test: static
	@scripts/setup test
	IVK_TEST_BINARY="$(CURDIR)/dist/ivk" cargo test --locked --no-fail-fast

lint:
	@scripts/setup build && scripts/setup lint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --no-deps --lib
	shellcheck .ci/run $$(grep -rlE '^#!/bin/(ba)?sh' scripts)
	cd scripts/bench && ruff check --no-cache . && ruff format --no-cache --check . && mypy --cache-dir=/dev/null .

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
