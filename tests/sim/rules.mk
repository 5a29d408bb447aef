# The simulator, optimised and with sanitizers. A seed takes the same course in both.

SIMULATOR_SOURCES := $(wildcard tests/simulate/*.c tests/sim/*.c)
SIMULATOR := -O2 $(DEBUG_INFO) -flto=auto -DROWLOCK_TEST_BUILD
SIMULATED_SOURCES := $(call find_c,$(addprefix src/,base consensus node ot state store)) src/net/url.c

build/simulator/%.o: %.c build.mk tests/sim/rules.mk
	$(COMPILE) $(SIMULATOR) -Itests

build/simulator/librowlock-core.a: $(call objects,simulator,$(SIMULATED_SOURCES))

build/rowlock-simulate: $(call objects,simulator,$(SIMULATOR_SOURCES)) build/simulator/librowlock-core.a
	$(LINK) $(SIMULATOR)

build/rowlock-simulate-sanitized: $(call objects,sanitized,$(SIMULATOR_SOURCES)) build/sanitized/librowlock-core.a
	$(LINK) $(SANITIZED) $(QUICK_LINK)

test-programs: build/rowlock-simulate build/rowlock-simulate-sanitized

-include $(shell find build/simulator -name '*.d' 2>/dev/null)
