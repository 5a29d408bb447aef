# The oracle without sanitizers, for the long runs of tests/differential/run.

build/rowlock-oracle: build/release/tests/differential/oracle.o build/release/librowlock-core.a
	$(LINK) $(RELEASE)

lint: lint-differential
lint-differential:
	shellcheck tests/differential/run

.PHONY: lint-differential
