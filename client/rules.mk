# libcanplace, the canplace command, and the checks of the Python client.

PACKAGES += binutils libssl-dev libjansson-dev libcairo2-dev fonts-dejavu-core
TEST_PACKAGES += python3-msgpack python3-pynvim mono-mcs openssl
LINT_PACKAGES += mypy
OBJCOPY ?= objcopy
VERSION := $(shell sed -n 's/^.define CANPLACE_VERSION "\(.*\)"/\1/p' proto/methods.h)
SONAME := libcanplace.so.0
LIBRARY_LIBS = $(MSGPACK_LIBS) $(call libs,openssl) -pthread

# The library is one object in which only canplace_* is global, so that its names never clash with a game's.
LIBRARY_SOURCES := $(filter-out %/example.c,$(wildcard client/lib/*.c)) $(addprefix proto/,error.c frame.c methods.c)

$(BUILD)/obj/%.pic.o: FILE_CFLAGS = -fPIC -fno-semantic-interposition
$(BUILD)/obj/%.pic.o: %.c | compiler
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/obj/libcanplace.o: $(patsubst %.c,$(BUILD)/obj/%.pic.o,$(LIBRARY_SOURCES))
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='canplace_*' $@

$(BUILD)/libcanplace.a: $(BUILD)/obj/libcanplace.o
$(BUILD)/$(SONAME): $(BUILD)/obj/libcanplace.o
	$(LINK) -shared -Wl,-soname,$(SONAME) $(LIBRARY_LIBS)

CLI_OBJECTS += $(call objects,$(wildcard client/cli/*.c client/picture/*.c client/bench/*.c) client/import/pack_json.c)
CLI_LIBS += $(call libs,jansson cairo) $(LIBRARY_LIBS) -lm
CLI_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags cairo))
TIDY_CFLAGS += $(CLI_CFLAGS) -Iclient/lib

$(CLI_OBJECTS): FILE_CFLAGS = $(CLI_CFLAGS)
$(BUILD)/canplace: $(CLI_OBJECTS) $(PROTO_OBJECTS) $(BUILD)/libcanplace.a
	$(LINK) $(CLI_LIBS)

$(BUILD)/canplace.1: $(BUILD)/canplace
	$< man >$@
$(BUILD)/canplace.bash: $(BUILD)/canplace
	$< completion >$@

all: $(addprefix $(BUILD)/,canplace libcanplace.a $(SONAME) canplace.1 canplace.bash)
TEST_ARCHIVES += $(BUILD)/libcanplace.a
TEST_LIBS += $(call libs,jansson openssl)

INSTALLED = $(DESTDIR)$(PREFIX)
.PHONY: install-clients lint-python
install: install-clients
install-clients: all
	install -D -t "$(INSTALLED)/bin" $(BUILD)/canplace $(BUILD)/canplaced
	install -D -m 644 -t "$(INSTALLED)/include" client/lib/canplace.h
	install -D -m 644 -t "$(INSTALLED)/lib" $(BUILD)/libcanplace.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) "$(INSTALLED)/lib/libcanplace.so"
	install -d "$(INSTALLED)/lib/pkgconfig"
	sed -e 's|@PREFIX@|$(abspath $(PREFIX))|' -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(strip $(LIBRARY_LIBS))|' \
	    client/lib/canplace.pc.in >"$(INSTALLED)/lib/pkgconfig/canplace.pc"
	chmod 644 "$(INSTALLED)/lib/pkgconfig/canplace.pc"
	install -D -m 644 -t "$(INSTALLED)/share/man/man1" $(BUILD)/canplace.1
	install -D -m 644 $(BUILD)/canplace.bash "$(INSTALLED)/share/bash-completion/completions/canplace"

# The tests run the C example as a user would build it, against an installation. The header is for
# game engines, whose compilers we do not choose, so it stays within C99.
STAGED = $(abspath $(BUILD))/staged
$(BUILD)/tests/system/test_demo.run: $(BUILD)/staged/example
$(BUILD)/staged/example: all
	@MAKEFLAGS= $(MAKE) -s install BUILD=$(BUILD) PREFIX=$(STAGED) DESTDIR=
	$(CC) $(SANITIZE_FLAGS) -std=c99 -Wall -Wextra -pedantic -o $@ client/lib/example.c \
	    $$(PKG_CONFIG_PATH=$(STAGED)/lib/pkgconfig pkg-config --cflags --libs canplace)

lint: lint-python
lint-python: | $(AFTER_SETUP)
	cd client/python && ruff check --no-cache . && ruff format --no-cache --check . && mypy --cache-dir=/dev/null .
