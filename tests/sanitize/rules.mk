ifeq ($(SANITIZE),thread)
$(BUILD)/canplaced: $(call objects,tests/sanitize/visible_close.c)
endif
