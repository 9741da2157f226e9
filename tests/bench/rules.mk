# Every C file here is one benchmark program.
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libsupport.a $(TEST_ARCHIVES) \
    $(BUILD)/libserver.a
	@mkdir -p $(@D)
	$(LINK) $(call libs,cmocka) $(TEST_LIBS) $(SERVER_LIBS)
