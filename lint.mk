# The linters. Apart from build.mk, since a change to that compiles everything again.

C_FILES := $(sort $(shell find src tests bench -name '*.[ch]'))
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

# The analyser chases pointers through hundreds of megabytes, and is a seventh faster on huge pages.
TIDY = GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet $(TIDY_OPTIONS) $< -- \
       $(LANGUAGE) -Itests -DROWLOCK_TEST_BUILD -Wreserved-identifier
TIDY_INPUTS := $(filter %.h,$(C_FILES)) .clang-tidy lint.mk

# `lint` has it follow paths through the product only, since tests run under sanitizers.
build/tidy/tests/%.ok build/tidy/bench/%.ok: TIDY_OPTIONS := '--checks=-clang-analyzer-*'

# Nearly all its time goes to the few functions that use up their budget, of 225,000 steps by
# default. A short search can report a fault that is none, so the full one has the last word.
SHORT_SEARCH := -Xclang -analyzer-config -Xclang max-nodes=15000

build/tidy/%.ok: %.c $(TIDY_INPUTS)
	@mkdir -p $(@D); echo "  TIDY  $<"
	@$(TIDY) $(SHORT_SEARCH) >$@.log 2>&1 || $(TIDY) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

build/tidy/%.deep: %.c $(TIDY_INPUTS)
	@mkdir -p $(@D); echo "  TIDY  $<"
	@$(TIDY) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

# The full search, of every file.
analyse: $(patsubst %.c,build/tidy/%.deep,$(filter %.c,$(C_FILES)))

lint: $(TIDY_STAMPS)
	@clang-format --dry-run --Werror $(C_FILES)
	npx eslint --max-warnings 0 .
	shellcheck scripts/* .ci/run cluster/test-hosts $(filter-out %.conf,$(shell find packaging -type f))
	scripts/check-layers

format:
	@clang-format -i $(C_FILES)

.PHONY: analyse lint format
