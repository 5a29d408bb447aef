# librowlock, shared and static, in build/lib. The program links the same sources by itself.

LANGUAGE += -Iinclude

# Raise it when a program built against the old header would no longer work.
SONAME := librowlock.so.0

CLIENT_PACKAGES := libcurl libcrypto libxxhash $(filter msgpack%,$(PACKAGES))
CLIENT_LIBRARIES := $(strip $(shell pkg-config --libs $(CLIENT_PACKAGES))) -lwslay -lm -pthread
CLIENT_OBJECTS := $(call objects,pic,$(call find_c,src/client))
PIC := -O2 $(DEBUG_INFO) -fPIC -D_FORTIFY_SOURCE=2 -fstack-protector-strong

build/pic/%.o: %.c build.mk src/client/rules.mk
	$(COMPILE) $(PIC) $(CFLAGS)

# As an archive, so that only what the client uses is taken.
build/pic/parts.a: $(call objects,pic,$(call find_c,src/base) src/net/url.c)
	@rm -f $@; ar rcs $@ $^

# One object in which all but rowlock_* is local. Hidden would not do for a static library: our
# json_string would clash with that of a program's jansson.
build/pic/rowlock.o: $(CLIENT_OBJECTS) build/pic/parts.a
	@$(LD) -r $^ -o $@
	@objcopy --wildcard --keep-global-symbol='rowlock_*' $@

build/lib/librowlock.a: build/pic/rowlock.o
	@mkdir -p $(@D); rm -f $@; ar rcs $@ $^

build/lib/$(SONAME): build/pic/rowlock.o
	@mkdir -p $(@D); echo "  LD  $@"
	@$(CC) -shared $^ -Wl,-soname,$(SONAME),--no-undefined,--as-needed,-z,relro,-z,now \
	    $(CLIENT_LIBRARIES) $(LDFLAGS) -o $@

# packaging/install-library puts the directories in front.
build/lib/rowlock.pc: src/client/rules.mk src/base/version.h
	@mkdir -p $(@D); printf '%s\n' 'Name: rowlock' \
	    'Description: Client for Rowlock, a replicated store for documents' \
	    "Version: $$(cut -s -d '"' -f 2 src/base/version.h)" 'Cflags: -I$${includedir}' \
	    'Libs: -L$${libdir} -lrowlock' 'Libs.private: $(CLIENT_LIBRARIES)' >$@

library: build/lib/$(SONAME) build/lib/librowlock.a build/lib/rowlock.pc

build/tests/library/driver: build/sanitized/tests/library/driver.o build/sanitized/librowlock-core.a
	$(LINK) $(SANITIZED) $(QUICK_LINK)

# What `make bench ARGS=wide` calls the library through.
build/bench/library: build/pic/bench/wide/library.o build/lib/librowlock.a
	@mkdir -p $(@D); echo "  LD  $@"; $(CC) $^ $(CLIENT_LIBRARIES) $(LDFLAGS) -o $@

build/rowlock-load: | build/bench/library

test-programs: library build/tests/library/driver

lint: lint-library
lint-library:
	@clang-format --dry-run --Werror include/*.h examples/*.c

.PHONY: library lint-library
-include $(shell find build/pic -name '*.d' 2>/dev/null)
