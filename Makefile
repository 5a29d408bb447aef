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
	@scripts/install-mongodb build/migration sharedb-mongo@6.0.0 sharedb@6.0.3 mongodb@7.10.1
	@$(BUILD) build/tests/rowlock
	@PATH="$$PATH:$(CURDIR)/build/mongodb/bin" node --test --test-reporter=spec tests/migration/from-mongodb.js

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

# Unless ARGS names a scenario, asks for help, or lists servers without it.
BENCH_USES_MONGODB = $(findstring sharedb-mongo,$(ARGS))$(if $(filter-out -%,$(firstword $(ARGS)))$(filter --servers% --help -h,$(ARGS)),,yes)

bench: test-packages
	@scripts/install-packages bench
	@$(if $(filter editor,$(ARGS)),scripts/install-packages browser)
	@$(if $(filter locks,$(ARGS)),scripts/install-packages compat go && scripts/unpack-servers etcd && $(BUILD) lock-peers)
	@$(if $(BENCH_USES_MONGODB),$(BUILD) editing-peers)
	@$(BUILD) build/rowlock build/rowlock-load build/bench/slow_sync.so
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
