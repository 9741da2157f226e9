# Every C file here is one benchmark program.
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libsupport.a $(TEST_ARCHIVES) \
    $(BUILD)/libserver.a
	@mkdir -p $(@D)
	$(LINK) $(call libs,cmocka) $(TEST_LIBS) $(SERVER_LIBS)

GENERATED_SCENES := $(addprefix $(BUILD)/scenes/,islands clutter bases polygons)
SCENES ?= $(GENERATED_SCENES)

$(BUILD)/scenes/%/points.txt: $(BUILD)/bench/generate
	@mkdir -p $(@D)
	$< $* $(@D)

$(BUILD)/scenes/polygons/points.txt: $(BUILD)/bench/locate
	@mkdir -p $(@D)
	$< --generate $(@D)

# The peers get every advantage, this processor's own instructions included. One that is not installed is
# left out. EMBREE names the prefix of an Embree 4 that is not in the compiler's paths.
PEERS := $(addprefix $(BUILD)/bench/,embree fcl geos crossing)
$(BUILD)/bench/embree: PEER_FLAGS = $(if $(EMBREE),-isystem $(EMBREE)/include -L$(EMBREE)/lib \
    -Wl$(comma)-rpath$(comma)$(abspath $(EMBREE))/lib) -lembree4
$(BUILD)/bench/fcl: PEER_FLAGS = -DEIGEN_MAX_ALIGN_BYTES=16 -isystem /usr/include/eigen3 -lfcl -lccd -loctomap -loctomath
$(BUILD)/bench/geos: PEER_FLAGS = -lgeos_c

$(PEERS): $(BUILD)/bench/%: tests/bench/peers/%.cpp $(wildcard tests/bench/peers/*.hpp) | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@$(CXX) -std=c++23 -O3 -march=native -DNDEBUG -o $@ $< $(PEER_FLAGS) 2>$@.log || \
	    echo "Leaving out $*, which did not build: $$(grep -m1 -E 'error|not found' $@.log)"

.PHONY: bench bench-programs bench-clients lint-bench
bench-programs: all $(BENCH_PROGRAMS)

bench: all $(addprefix $(BUILD)/bench/,engine locate served) $(PEERS) $(SCENES:=/points.txt)
	@CANPLACE_BUILD=$(BUILD) tests/bench/compare $(BUILD)/bench $(SCENES)

$(BUILD)/bench/client.exe: tests/bench/clients/Client.cs client/csharp/Canplace.cs
	@mkdir -p $(@D)
	mcs -optimize -out:$@ $^

bench-clients: all $(BUILD)/bench/client $(BUILD)/bench/client.exe
	@tests/bench/clients/run $(BUILD)

lint: lint-bench
lint-bench: | $(AFTER_SETUP)
	ruff check --no-cache --config client/python/pyproject.toml tests/bench
	ruff format --no-cache --config client/python/pyproject.toml --check tests/bench
