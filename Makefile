# Each target first installs what it needs (scripts/install-packages), and then runs make again,
# because the compiler flags come from the packages.

MAKEFLAGS += --no-print-directory
BUILD = $(MAKE) -f build.mk -j$(shell nproc)

PREFIX ?= /usr/local

.PHONY: all run install deb test compat test-migration jepsen simulate fuzz bench lint analyse format clean build-packages test-packages lint-packages

all: build-packages
	@$(BUILD) build/rowlock library

run: all
	@exec build/rowlock dev $(ARGS)

install: all
	@scripts/install-packages install
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' packaging/install
	@echo 'Installed under $(DESTDIR)$(PREFIX). Next: $(PREFIX)/share/doc/rowlock/operations.md'

deb: all
	@scripts/install-packages deb
	@packaging/build-deb

test: test-packages
	@scripts/install-packages deployment browser jepsen fuzz postgresql
	@scripts/unpack-servers
	@$(BUILD) build/rowlock test-programs
	@scripts/run-tests

compat: test-packages
	@scripts/install-packages compat
	@$(BUILD) compat-programs
	@node --test --test-concurrency=2 --test-reporter=spec tests/compat/*/*.test.js

test-migration: test-packages
	@scripts/install-mongodb
	@$(BUILD) build/tests/rowlock
	@PATH="$$PATH:$(CURDIR)/build/migration/mongodb/bin" node --test --test-reporter=spec tests/migration/from-mongodb.js

jepsen: test-packages
	@scripts/install-packages jepsen
	@$(BUILD) jepsen-programs
	@node jepsen/run.js $(ARGS)

simulate: test-packages
	@$(BUILD) build/rowlock-simulate
	@build/rowlock-simulate $(ARGS)

fuzz: build-packages
	@scripts/install-packages fuzz
	@$(BUILD) fuzzers
	@tests/fuzz/run $(ARGS)

bench: test-packages
	@$(if $(filter editor,$(ARGS)),scripts/install-packages browser)
	@$(if $(filter locks,$(ARGS)),scripts/install-packages compat go && scripts/unpack-servers etcd && $(BUILD) lock-peers)
	@$(BUILD) build/rowlock build/rowlock-load
	@node bench/run.js $(ARGS)

lint: lint-packages
	@$(BUILD) lint

analyse: lint-packages
	@$(BUILD) analyse

format: lint-packages
	@$(BUILD) format

clean:
	rm -rf build

build-packages:
	@scripts/install-packages build

test-packages: build-packages
	@scripts/install-packages node
	@$(BUILD) -s node_modules/.package-lock.json

lint-packages: test-packages
	@scripts/install-packages lint compat
