# make setup     install the packages that are missing
# make           build the programs into build/
# make demo      serve a small world and ask it a few questions
# make test      run the unit and system tests (SANITIZE=address,undefined or thread for a checked build)
# make bench     time the engine beside its peers (SCENES="folder ..." for scenes of your own)
# make fuzz      run the fuzzers (SECONDS_EACH=N)
# make deb       build a Debian package
# make lint      check the format and run the linters; `make format` repairs the format
# make install   install under PREFIX

MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN) --no-builtin-rules
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
PREFIX ?= /usr/local
CFLAGS ?= -O3 -g

PACKAGES := libc6-dev pkg-config libuv1-dev libmsgpack-dev libcmocka-dev libqhull-dev \
    libsqlite3-dev libxxhash-dev
CLANG_VERSION := 22
LINT_PACKAGES := clang-format-$(CLANG_VERSION) clang-tidy-$(CLANG_VERSION)

# Contraction stays off so that every instruction set rounds alike and gives the same answers. Pairing the
# coordinates of a vec3 in one register makes loads wait for the narrower stores before them.
PROJECT_CFLAGS = -std=c23 -D_GNU_SOURCE -I. -pthread -ffp-contract=off -fno-math-errno -fno-tree-slp-vectorize \
    -Wall -Wextra -Wshadow -Wvla $(if $(WERROR),-Werror) $(SANITIZE_FLAGS)
SANITIZE_FLAGS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(FILE_CFLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) -pthread $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

# Expanded only when a recipe runs, which is after `setup` in the same run. msgpack-c 6 renamed its package.
libs = $(shell pkg-config --libs $(1))
MSGPACK_LIBS = $(shell pkg-config --libs msgpack-c 2>/dev/null || pkg-config --libs msgpack)
SERVER_LIBS = $(call libs,libuv sqlite3 qhull_r libxxhash) $(MSGPACK_LIBS) -lm
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all setup compiler test lint format install clean
.SECONDARY:
.DELETE_ON_ERROR:
all:

# Clang is for the fuzzers.
compiler: | $(AFTER_SETUP)
	@printf '#if __GNUC__ < 16 && __clang_major__ < $(CLANG_VERSION)\n#error\n#endif\n' | $(CC) -E - >/dev/null 2>&1 || \
	    { echo "canplace needs GCC 16 or later, and $(CC) is not that. Name one, as in: make CC=gcc-16"; false; }

$(BUILD)/obj/%.o: %.c | compiler
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/%.a:
	$(RM) $@ && $(AR) rcs $@ $^

# The daemon. On x86-64 the kernel is compiled a second time, for AVX2.
PROTO_OBJECTS := $(call objects,$(wildcard proto/*.c))
SERVER_OBJECTS := $(call objects,$(wildcard server/*/*.c))
ifeq ($(shell uname -m),x86_64)
SERVER_OBJECTS += $(patsubst %.c,$(BUILD)/obj/%.avx2.o,$(wildcard server/bvh/kernel_*.c))
endif

$(BUILD)/obj/%.avx2.o: FILE_CFLAGS = -mavx2 -mbmi -mbmi2 -mpopcnt -DKERNEL_ISA=avx2
$(BUILD)/obj/%.avx2.o: %.c | compiler
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/libserver.a: $(SERVER_OBJECTS) $(PROTO_OBJECTS)

# Each part adds its programs to `all`, `test`, `lint` and `install`, and its packages to PACKAGES.
include $(wildcard server/rules.mk client/rules.mk client/*/rules.mk deploy/rules.mk tests/*/rules.mk)

# Every test_*.c is one cmocka program. CANPLACE_BUILD tells it where the programs under test are.
# The log lines of the failures that a test provokes are shown only if it fails.
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c tests/system/test_*.c))

$(BUILD)/libsupport.a: $(call objects,$(wildcard tests/support/*.c))

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libsupport.a $(TEST_ARCHIVES) $(BUILD)/libserver.a
	@mkdir -p $(@D)
	$(LINK) $(call libs,cmocka) $(TEST_LIBS) $(SERVER_LIBS)

.PHONY: $(TEST_PROGRAMS:=.run)
$(TEST_PROGRAMS:=.run): %.run: % all
	@CANPLACE_BUILD=$(abspath $(BUILD)) $< >$<.log 2>&1 && sed '/^canplaced: /d' $<.log || { cat $<.log; exit 1; }

# These start no thread, and are among the slowest.
ONE_THREAD_TESTS := $(addprefix $(BUILD)/tests/,unit/bvh/% unit/geometry/% unit/shape/test_overlap_%)
test: $(addsuffix .run,$(filter-out $(if $(filter thread,$(SANITIZE)),$(ONE_THREAD_TESTS)),$(TEST_PROGRAMS)))

# They spend their time waiting for a daemon, and compile quicker so.
$(BUILD)/obj/tests/system/%.o: FILE_CFLAGS = -O0

C_FILES = $(shell find proto server client tests deploy -name '*.[ch]')
TIDY_TARGETS := $(addsuffix .tidy,$(filter %.c,$(C_FILES)))

# At its default effort the path analyser takes longer than all the rest of CI.
TIDY_EFFORT = -Xclang -analyzer-config -Xclang max-nodes=$(if $(filter tests/%,$*),10000,40000)

.PHONY: $(TIDY_TARGETS)
$(TIDY_TARGETS): %.tidy: | $(AFTER_SETUP)
	@clang-tidy-$(CLANG_VERSION) --quiet $* -- $(PROJECT_CFLAGS) $(TIDY_CFLAGS) $(TIDY_EFFORT) 2>/dev/null

lint: $(TIDY_TARGETS)
	@clang-format-$(CLANG_VERSION) --dry-run --Werror $(C_FILES) $(wildcard tests/bench/peers/*pp)

format:
	clang-format-$(CLANG_VERSION) -i $(C_FILES) $(wildcard tests/bench/peers/*pp)

setup:
	@deploy/install-packages $(sort $(PACKAGES) $(if $(filter test,$(MAKECMDGOALS)),$(TEST_PACKAGES)) \
	    $(if $(filter lint,$(MAKECMDGOALS)),$(LINT_PACKAGES)))

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
