# canplace-import, the child process that reads files for `canplaced --load` and `canplace load`.
PACKAGES += libassimp-dev libjansson-dev libspng-dev

$(BUILD)/canplace-import: $(call objects,$(wildcard client/import/*.c))
	$(LINK) $(call libs,assimp jansson spng) $(MSGPACK_LIBS) -lm

all: $(BUILD)/canplace-import

.PHONY: install-import
install: install-import
install-import: $(BUILD)/canplace-import
	install -D $< $(DESTDIR)$(PREFIX)/bin/canplace-import

TEST_LIBS += $(call libs,spng)
