PACKAGES += libunistring-dev libjansson-dev libssl-dev libmicrohttpd-dev libsystemd-dev libpq-dev
SERVER_LIBS += -lunistring $(call libs,openssl libmicrohttpd libsystemd libpq)
TEST_PACKAGES += openssl postgresql
TEST_LIBS += $(call libs,jansson)

all: $(BUILD)/canplaced

$(BUILD)/canplaced: $(call objects,server/main.c) $(BUILD)/libserver.a
	$(LINK) $(SERVER_LIBS)

$(BUILD)/tests/system/test_allocation: private TEST_LIBS += \
    $(addprefix -Wl$(comma)--wrap=,malloc calloc realloc aligned_alloc)

# The reference half of docs/protocol.md is written from the tables in proto/, and tested to be up to date.
$(BUILD)/protocol-reference: $(call objects,proto/reference/main.c proto/methods.c)
	$(LINK)

$(BUILD)/protocol.md: $(BUILD)/protocol-reference docs/protocol.md
	$< <docs/protocol.md >$@

.PHONY: docs test-docs
docs: $(BUILD)/protocol.md
	cp $< docs/protocol.md

test: test-docs
test-docs: $(BUILD)/protocol.md
	@cmp -s $< docs/protocol.md || { echo "docs/protocol.md is stale: run make docs"; false; }
