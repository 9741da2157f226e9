# The demo: a floating island that deploy/demo/island.c generates.
DEMO_MODELS := $(patsubst %,$(BUILD)/demo/%.obj,house island boulder tree)

$(BUILD)/demo/island: $(call objects,deploy/demo/island.c)
	@mkdir -p $(@D)
	$(LINK) -lm

$(DEMO_MODELS): $(BUILD)/demo/%.obj: $(BUILD)/demo/island
	$< $* >$@

$(BUILD)/demo/world.json: deploy/demo/world.json $(DEMO_MODELS)
	cp $< $@

all: $(BUILD)/demo/world.json

.PHONY: demo
demo: all
	@deploy/demo/run $(BUILD)
