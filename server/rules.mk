PACKAGES += libunistring-dev libjansson-dev
SERVER_LIBS += -lunistring
TEST_LIBS += $(call libs,jansson)

all: $(BUILD)/canplaced

$(BUILD)/canplaced: $(call objects,server/main.c) $(BUILD)/libserver.a
	$(LINK) $(SERVER_LIBS)
