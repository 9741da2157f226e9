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

# build/canplace_VERSION_ARCHITECTURE.deb, for the release of Debian or Ubuntu that builds it.
PACKAGES += $(if $(filter deb,$(MAKECMDGOALS)),dpkg-dev)

.PHONY: deb
deb: all
	$(RM) -r $(BUILD)/deb
	@umask 022 && MAKEFLAGS= $(MAKE) -s install BUILD=$(BUILD) PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/canplace
	deploy/debian/build $(BUILD)/deb $(VERSION) $(BUILD)
