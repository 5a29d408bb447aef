# The linters. Apart from build.mk, since a change to that compiles everything again.

C_FILES := $(sort $(shell find src tests bench -name '*.[ch]'))
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

# The analyser chases pointers through hundreds of megabytes, and is a seventh faster on huge pages.
TIDY = GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet $(TIDY_OPTIONS) $< -- \
       $(LANGUAGE) -Itests -DROWLOCK_TEST_BUILD -Wreserved-identifier

# It follows paths through the product only. Tests run all of theirs, under sanitizers.
build/tidy/tests/% build/tidy/bench/%: TIDY_OPTIONS := '--checks=-clang-analyzer-*'

build/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy lint.mk
	@mkdir -p $(@D); echo "  TIDY  $<"
	@$(TIDY) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint: $(TIDY_STAMPS)
	@clang-format --dry-run --Werror $(C_FILES)
	npx eslint --max-warnings 0 .
	shellcheck scripts/* .ci/run cluster/test-hosts $(filter-out %.conf,$(shell find packaging -type f))
	scripts/check-layers

format:
	@clang-format -i $(C_FILES)

.PHONY: lint format
