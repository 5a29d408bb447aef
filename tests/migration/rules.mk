# The fuzzer of exports also needs these parts of the command line.

build/fuzzed/parts.a: $(call objects,fuzzed,$(wildcard src/cli/import/*.c))
