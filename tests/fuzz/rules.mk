# One libFuzzer program in build/fuzz for each file in tests/fuzz/targets.

FUZZED := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
          -fno-omit-frame-pointer -DROWLOCK_TEST_BUILD
FUZZERS := $(patsubst tests/fuzz/targets/%.c,build/fuzz/%,$(wildcard tests/fuzz/targets/*.c))

# The linker takes from an archive only what is still missing. So a target gets just the parts that
# it uses, and fake_stream.c, which comes first, stands in for net/stream.c.
FUZZED_SOURCES := $(wildcard tests/fuzz/*.c tests/sim/*.c) $(CORE_SOURCES) \
                  $(addprefix src/cli/,settings.c settings_file.c units.c)

build/fuzzed/% build/fuzz/%: CC := $(shell command -v ccache) clang
$(LLHTTP_OBJECTS): CC := $(CC)

# Only the product's branches guide the search.
build/fuzzed/src/%.o: FUZZED += -fsanitize=fuzzer-no-link

build/fuzzed/%.o: %.c build.mk tests/fuzz/rules.mk
	$(COMPILE) $(FUZZED) -Itests

build/fuzzed/parts.a: $(call objects,fuzzed,$(FUZZED_SOURCES)) $(LLHTTP_OBJECTS) $(WEB_OBJECTS)
	@rm -f $@; ar rcsT $@ $^

WRAPPED := fatal quit
build/fuzz/settings: WRAPPED += file_read file_replace
build/fuzz/join: WRAPPED += links_answer_guest

$(FUZZERS): build/fuzz/%: build/fuzzed/tests/fuzz/targets/%.o build/fuzzed/parts.a
	$(LINK) $(FUZZED) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%)

fuzzers: $(FUZZERS)
test-programs: fuzzers

lint: lint-fuzz
lint-fuzz:
	shellcheck tests/fuzz/run

.PHONY: fuzzers lint-fuzz
-include $(shell find build/fuzzed -name '*.d' 2>/dev/null)
