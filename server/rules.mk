PACKAGES += libunistring-dev libjansson-dev
SERVER_LIBS += -lunistring
TEST_LIBS += $(call libs,jansson)
