# The fuzzer of exports also needs these parts of the command line.

build/fuzz/export: $(call objects,fuzzed,$(addprefix src/cli/,progress.c \
    $(addprefix import/,catalog.c export_file.c extended_json.c plan.c records.c rehearsal.c report.c)))
