# The rules behind the Makefile. Objects go to build/release, and for tests to build/sanitized.

# Debian 13 packages llhttp as a library. Debian 12 has only its sources, and an older name for
# msgpack-c.
ifeq ($(shell pkg-config --exists libllhttp && echo yes),yes)
PACKAGES := libllhttp msgpack-c
else
PACKAGES := msgpack
LLHTTP_FLAGS := -isystem /usr/share/include/llhttp
LLHTTP_OBJECTS := $(addprefix build/llhttp/,api.o http.o llhttp.o)
endif
PACKAGES += libuv lmdb openssl libjwt libxxhash libcurl libsystemd zlib lua5.1

# Other versions lose writes, or own buffers differently; see docs/architecture.md.
ifneq ($(shell pkg-config --modversion raft),0.22.1)
$(error Rowlock needs libraft 0.22.1 exactly; `make` installs it)
endif

# Hidden, or libjwt would call our json_string in place of jansson's.
LANGUAGE := -std=c17 -D_GNU_SOURCE -fvisibility=hidden -Isrc $(LLHTTP_FLAGS) \
            $(shell pkg-config --cflags $(PACKAGES))
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
# A script is abandoned from a signal handler, which must not be inside a lazy binding of a shared Lua.
LIBRARIES := -Wl,--as-needed -l:libraft.a -l:liblua5.1.a $(shell pkg-config --libs $(PACKAGES)) -lwslay -lm -pthread

# -g1 compiles faster, and keeps lines in stack traces but no variables.
DEBUG_INFO ?= -g
RELEASE := -O3 $(DEBUG_INFO) -flto=auto -D_FORTIFY_SOURCE=2 -fstack-protector-strong
SANITIZED := -O1 $(DEBUG_INFO) -fsanitize=address,undefined -fno-sanitize-recover=all \
             -fno-omit-frame-pointer -DROWLOCK_TEST_BUILD
SMALL_IN_MEMORY := -Wl,--gc-sections,-z,pack-relative-relocs,--export-dynamic-symbol=_gnutls_global_init_skip
# Static, because the shared one brings the C++ library into memory.
ALLOCATOR := -l:libjemalloc.a -lm
# There are many test programs, and this links each in a third of the time.
QUICK_LINK := -no-pie $(if $(shell command -v ld.gold),-fuse-ld=gold)

find_c = $(sort $(shell find $(1) -name '*.c'))
CLI_SOURCES := $(call find_c,src/cli)
CORE_SOURCES := $(filter-out $(CLI_SOURCES),$(call find_c,src))
WEB_OBJECTS := build/web/assets.o
objects = $(patsubst %.c,build/$(1)/%.o,$(2))

COMPILE = @mkdir -p $(@D); echo "  CC  $@"; $(CC) $(LANGUAGE) $(WARNINGS) -MMD -MP -c $< -o $@
LINK = @mkdir -p $(@D); echo "  LD  $@"; $(CC) $^ $(LIBRARIES) -Wl,-z,relro,-z,now $(LDFLAGS) -o $@
PRELOADED = @mkdir -p $(@D); echo "  CC  $@"; $(CC) -O2 $(WARNINGS) -shared -fPIC $< -o $@

build/release/%.o: %.c build.mk
	$(COMPILE) $(RELEASE) $(CFLAGS)

build/sanitized/%.o: %.c build.mk
	$(COMPILE) $(SANITIZED) -Itests

build/llhttp/%.o: /usr/share/llhttp/%.c
	@mkdir -p $(@D); $(CC) -O2 $(LLHTTP_FLAGS) -c $< -o $@

build/%/librowlock-core.a:
	@rm -f $@; gcc-ar rcs $@ $^

build/release/librowlock-core.a: $(call objects,release,$(CORE_SOURCES)) $(LLHTTP_OBJECTS) $(WEB_OBJECTS)
build/sanitized/librowlock-core.a: $(call objects,sanitized,$(CORE_SOURCES)) $(LLHTTP_OBJECTS) $(WEB_OBJECTS)

build/rowlock: $(call objects,release,$(CLI_SOURCES)) build/release/librowlock-core.a
	$(LINK) $(RELEASE) $(SMALL_IN_MEMORY) $(ALLOCATOR)

build/rowlock-load: $(call objects,release,$(call find_c,bench/load)) build/release/librowlock-core.a
	$(LINK) $(RELEASE)

# Tests

TEST_SUPPORT := $(call objects,sanitized,$(wildcard tests/sim/*.c))
C_TESTS := $(patsubst tests/%.c,build/tests/%,$(wildcard tests/*/*_test.c))

build/tests/rowlock: $(call objects,sanitized,$(CLI_SOURCES)) build/sanitized/librowlock-core.a
	$(LINK) $(SANITIZED) $(QUICK_LINK)

build/tests/%: build/sanitized/tests/%.o $(TEST_SUPPORT) build/sanitized/librowlock-core.a
	$(LINK) $(SANITIZED) $(QUICK_LINK) -lcmocka

test-programs: $(C_TESTS) build/tests/rowlock build/tests/differential/oracle build/rowlock-load

node_modules/.package-lock.json: package.json package-lock.json
	@echo "Installing npm packages: the stock ShareDB client and server, Playwright and axe for tests in a browser, and ESLint"
	@npm ci --no-audit --no-fund --loglevel=error

# The editor, the fault tests, the simulator and the fuzzers add to test-programs and lint.
include lint.mk $(wildcard src/client/rules.mk web/rules.mk jepsen/rules.mk bench/rules.mk tests/*/rules.mk)

.PHONY: test-programs
.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find build/release build/sanitized -name '*.d' 2>/dev/null)
