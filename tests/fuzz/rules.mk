# `make fuzz` runs each libFuzzer target for SECONDS_EACH seconds, under ASan and UBSan; FUZZ names some of them.
# The corpora grow in build/fuzz/corpus. An input that fails is saved in build/fuzz, and `./NAME FILE` there repeats it.
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
SECONDS_EACH ?= 60
FUZZ_CFLAGS ?= -O1 -g1
PACKAGES += $(if $(filter fuzz,$(MAKECMDGOALS)),clang-$(CLANG_VERSION) libclang-rt-$(CLANG_VERSION)-dev python3-msgpack)

.PHONY: fuzz fuzz-programs $(FUZZ:%=fuzz-%)
fuzz: $(FUZZ:%=fuzz-%)

fuzz-programs: $(BUILD)/canplaced
	@MAKEFLAGS= $(MAKE) -s BUILD=$(BUILD)/fuzz CC=clang-$(CLANG_VERSION) SANITIZE=address,undefined \
	    CFLAGS='$(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -Wno-missing-field-initializers' $(FUZZ:%=$(BUILD)/fuzz/%)
	@PYTHONPATH=client/python /usr/bin/python3 -B tests/fuzz/seeds.py $(BUILD)/canplaced $(BUILD)/fuzz

$(FUZZ:%=fuzz-%): fuzz-%: fuzz-programs
	@cd $(BUILD)/fuzz && ./$* -max_total_time=$(SECONDS_EACH) -max_len=4096 -timeout=60 -close_fd_mask=3 \
	    -artifact_prefix=$*- corpus/$* >$*.log 2>&1 || { tail -n 60 $*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/fuzz/$*.log)"

$(FUZZ:%=$(BUILD)/%): $(BUILD)/%: $(call objects,tests/fuzz/fuzz_%.c tests/fuzz/converse.c) $(BUILD)/libserver.a
	$(LINK) $(BUILD)/libserver.a -fsanitize=fuzzer $(FUZZ_LIBS) $(SERVER_LIBS)

# fuzz_import.c includes the files that are left out here.
$(BUILD)/import: $(call objects,$(filter-out %/main.c %/mesh.c %/report.c,$(wildcard client/import/*.c)))
$(BUILD)/import: FUZZ_LIBS = $(call libs,assimp jansson spng) \
    $(patsubst %,-Wl$(comma)--wrap=%,free path_beside setrlimit aiImportFileExWithProperties)

$(BUILD)/texts: $(call objects,$(filter-out %/example.c,$(wildcard client/lib/*.c)) \
    $(addprefix client/,cli/value.c cli/json.c bench/replay.c import/pack_json.c))
$(BUILD)/texts: FUZZ_LIBS = $(call libs,jansson openssl)
