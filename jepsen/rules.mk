# The programs behind jepsen/run.js.

GO_SOURCES := $(wildcard jepsen/go/go.* jepsen/go/*/*.go)

build/jepsen/bin/%: $(GO_SOURCES)
	@echo "  GO  $@"; cd jepsen/go && CGO_ENABLED=0 go build -buildvcs=false -o $(CURDIR)/$@ ./$*

build/jepsen/bin/shifted_clock.so: tests/support/shifted_clock.c
	$(PRELOADED)

jepsen-programs: build/tests/rowlock $(addprefix build/jepsen/bin/,linearizable cut-power shifted_clock.so)

lint-go:
	@scripts/install-packages jepsen
	cd jepsen/go && ! gofmt -l . | grep . && CGO_ENABLED=0 go vet ./...

test-programs: jepsen-programs
lint: lint-go

.PHONY: jepsen-programs lint-go
