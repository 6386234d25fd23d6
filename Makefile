# Davit's entry points. Each target sets up all that it needs.

DATA ?= ../shared
TOOLS := $(CURDIR)/.tools
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(TOOLS)/bin:$(PATH)
export DAVIT_COMPILE_CACHE := $(CURDIR)/target/compiled
# Always the whole workspace, so that every target builds its dependencies with the same features.
CARGO_FLAGS := --workspace --locked
DAVIT := target/debug/davit
RELEASE := target/release/davit
VENV := $(TOOLS)/venv
JAVASCRIPT := $(TOOLS)/javascript
EXAMPLES := plugins/examples/sample-controller plugins/examples/server-beacon
export PYTHONDONTWRITEBYTECODE := 1
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := davit-$(VERSION)-linux-$(shell uname -m)
SEEDS ?= 1-20
GENERATED := crds wit/schemas host/bundle/manifests.json assets/chart/plugins.yaml assets/davit.yaml \
	plugins/sdk-python/davit/contract.py plugins/sdk-python/bindings plugins/sdk-javascript/contract.d.ts
# The remapping leaves the checkout and cargo's home out of the binaries. A registry's folder exists only after a fetch.
BUILD_RELEASE = cargo fetch --locked --target host-tuple && cargo build --locked --release --config \
	"build.rustflags=[$$(printf '"--remap-path-prefix=%s=",' "$(CURDIR)" "$${CARGO_HOME:-$$HOME/.cargo}"/registry/src/*)]"
IN_LAB = PATH="$$PATH:/usr/sbin:$(VENV)/bin" unshare --net --map-root-user

.PHONY: demo test sdk-test outsider-test model rollout-test build bench lint generate conformance upgrade-test switch-test soak pressure cycles fuzz image agent-image lab lab-node dist tools script-tools debug harness
.NOTPARALLEL:

demo: debug
	target/debug/davit-demo $(DAVIT)

test: tools
	cargo test $(CARGO_FLAGS)

sdk-test: $(VENV)/installed
	go test -C plugins/sdk-go ./...
	go test -C plugins/examples/server-beacon/go .
	cd plugins/sdk-python && PYTHONPATH=.:bindings $(VENV)/bin/python -m unittest discover -s tests
	cd plugins/examples/server-beacon/python && PYTHONPATH=sdk:sdk/bindings $(VENV)/bin/python -m unittest
	node --test plugins/sdk-javascript/tests/sdk.test.js plugins/examples/server-beacon/javascript/plugin.test.js

outsider-test: script-tools
	cargo test $(CARGO_FLAGS) --test outsider

model: SEEDS = 1-2000
model: tools
	DAVIT_MODEL_SEEDS=$(SEEDS) cargo test $(CARGO_FLAGS) --test plugins model::

rollout-test: tools
	DAVIT_FLEET_SIZE=300 cargo test $(CARGO_FLAGS) --test plugins firmware::large:: -- --nocapture

build: tools
	$(BUILD_RELEASE) --package davit --package davit-operator
	$(RELEASE) plugin export target/plugins

# What `build` makes, and the programs that drive it.
harness: tools
	$(BUILD_RELEASE) --package davit --package davit-operator --package davit-agent --package davit-tests --bins
	$(RELEASE) plugin export target/plugins

# In a network namespace, since the peer listens on every interface. BENCH holds further arguments.
bench: harness script-tools
	PATH="$$PATH:/usr/sbin" unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' - \
		target/release/davit-bench --davit $(RELEASE) --operator $(RELEASE)-operator $(if $(PEER),--peer "$(PEER)") $(BENCH)

soak: harness
	target/release/davit-soak $(RELEASE) --seeds $(SEEDS) $(SOAK)

# ENDURANCE holds further arguments.
pressure cycles: harness
	target/release/davit-endurance $@ $(RELEASE) $(ENDURANCE)

# What the fuzzer learns stays in target/fuzz. Move a finding from there to tests/fuzz/inputs to make it a test.
fuzz: FUZZ_SECONDS ?= 600
fuzz: tools
	@command -v cargo-fuzz >/dev/null || { echo "Run: cargo install cargo-fuzz" >&2; exit 1; }
	@mkdir -p target/fuzz/corpus
	cargo fuzz run --fuzz-dir tests/fuzz --features libfuzzer-sys --sanitizer none parsers \
		target/fuzz/corpus tests/fuzz/inputs -- -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=target/fuzz/

# The trial has its own namespaces, since the probe's lldpd sends on every interface and outlives the probe.
image: harness
	@command -v buildah >/dev/null || { echo "Install buildah." >&2; exit 1; }
	assets/image/build.sh $(RELEASE)
	$$([ "$$(id -u)" = 0 ] || echo buildah unshare) unshare --net --pid --fork --mount-proc \
		sh -c 'ip link set lo up && exec "$$@"' - \
		target/release/davit-smoke --image davit:$(VERSION) --probe-image davit-probe:$(VERSION)

agent-image: tools
	$(BUILD_RELEASE) --package davit-agent
	assets/agent/build.sh target/release/davit-agent target/agent-image

# LAB names the scenarios to run. The debug build serves, so that CI needs no second one.
lab: debug $(VENV)/installed
	assets/agent/build.sh target/debug/davit-agent target/lab/agent
	tests/lab/tenant.sh target/lab/tenant
	$(IN_LAB) target/debug/davit-lab --davit $(DAVIT) --images target/lab $(LAB)

lab-node: image $(VENV)/installed
	assets/agent/build.sh target/release/davit-agent target/lab/agent
	tests/lab/tenant.sh target/lab/node "$$(command -v kubelet)"
	rm -rf target/lab/davit && buildah push --quiet davit:$(VERSION) oci:target/lab/davit
	$(IN_LAB) target/release/davit-lab --davit $(RELEASE) --images target/lab node

dist: harness
	rm -rf target/dist && mkdir -p target/dist/$(DIST)
	cp -rL $(RELEASE) target/plugins crds assets docs wit LICENSE README.md target/dist/$(DIST)
	tar -C target/dist -czf target/$(DIST).tar.gz $(DIST)
	target/release/davit-smoke --tarball target/$(DIST).tar.gz

conformance: tools script-tools
	@test -d "$(DATA)/upstream-crds" -a -d "$(DATA)/upstream-releases" -a -d "$(DATA)/redfish-captures" || \
		{ echo "Set DATA to the folder that holds upstream-crds, upstream-releases and redfish-captures." >&2; exit 1; }
	DAVIT_DATA="$(abspath $(DATA))" DAVIT_PYTHON="$(VENV)/bin/python" cargo test $(CARGO_FLAGS) --test conformance

# RECORD names a file for what the release stored and sent, as tests/upgrade/recordings has it.
upgrade-test: tools
	@test -x "$(FROM)" || { echo "Set FROM to the davit binary of an earlier release." >&2; exit 1; }
	DAVIT_FROM="$(abspath $(FROM))" $(if $(RECORD),DAVIT_RECORD="$(abspath $(RECORD))") cargo test $(CARGO_FLAGS) --test upgrade

# In a network namespace, since the peer listens on every interface.
switch-test: PEER_RELEASE ?= v0.7.0
switch-test: tools
	@test -x "$(PEER)" || { echo "Set PEER to a metal-operator binary, and PEER_RELEASE to its release." >&2; exit 1; }
	cargo test $(CARGO_FLAGS) --test peer --no-run
	DAVIT_DATA="$(abspath $(DATA))" DAVIT_PEER="$(abspath $(PEER))" DAVIT_PEER_RELEASE="$(PEER_RELEASE)" \
		unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' - \
		cargo test $(CARGO_FLAGS) --offline --test peer -- --nocapture

lint: debug $(VENV)/installed
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	cargo clippy $(CARGO_FLAGS) --test conformance --test upgrade --test peer --test outsider -- -D warnings
	! gofmt -l plugins/sdk-go $(EXAMPLES:=/go/*.go) tests/fixtures-go | grep .
	$(foreach module,plugins/sdk-go $(EXAMPLES:=/go) tests/fixtures-go/panics,GOOS=wasip1 GOARCH=wasm go vet -C $(module) -trimpath ./... &&) true
	$(VENV)/bin/ruff check --no-cache host plugins tests
	$(VENV)/bin/ruff format --no-cache --check host plugins tests
	@rm -rf target/bindings
	$(VENV)/bin/componentize-py -q -d wit -d plugins/examples/python/world.wit -w example:vendor-label/plugin \
		bindings target/bindings
	MYPYPATH=target/bindings $(VENV)/bin/mypy --strict --follow-imports=silent --cache-dir target/mypy \
		host/tools/sim/check_with_sushy.py plugins/examples/python/vendor_label.py tests/conformance/check_schema.py \
		tests/released/*.py plugins/contract/generate_types.py
	cd plugins/sdk-python && MYPYPATH=.:bindings $(VENV)/bin/mypy --strict --cache-dir $(CURDIR)/target/mypy davit tests
	$(foreach example,$(EXAMPLES),(cd $(example)/python && $(VENV)/bin/mypy --cache-dir $(CURDIR)/target/mypy) &&) true
	$(foreach example,$(EXAMPLES),CONDA_PREFIX=$(TOOLS) tsc -p $(example)/javascript &&) true
	biome ci --error-on-warnings --colors=off --indent-style=space --line-width=120 plugins/sdk-javascript $(EXAMPLES:=/javascript/*.js*)
	cd host/tools/observe/page && biome ci --error-on-warnings --colors=off . && CONDA_PREFIX=$(TOOLS) tsc
	shellcheck .ci/run assets/image/*.sh host/tools/probe/fixtures/* tests/released/build.sh assets/agent/*.sh tests/lab/*.sh \
		assets/agent/root/init assets/agent/root/etc/udhcpc.sh assets/agent/root/etc/acpi/*/*
	promtool check rules assets/chart/alerts.yaml && promtool test rules tests/alerts.yaml
	@rm -rf target/generated
	$(call generate_into,target/generated)
	$(foreach file,$(GENERATED),diff -ru $(file) target/generated/$(file) &&) true

generate: debug $(VENV)/installed
	@rm -rf crds wit/schemas
	$(call generate_into,.)

define generate_into
	@mkdir -p $(1)/host/bundle $(1)/assets/chart
	target/debug/examples/crds $(1)/crds
	target/debug/examples/schemas $(1)/wit/schemas
	PATH="$(VENV)/bin:$$PATH" python plugins/contract/generate_types.py $(1)
	$(DAVIT) plugin inspect -o json > target/manifests.json && mv target/manifests.json $(1)/host/bundle/
	target/debug/examples/chart $(1)/host/bundle/manifests.json > $(1)/assets/chart/plugins.yaml
	cat assets/plain/namespace.yaml > $(1)/assets/davit.yaml
	helm template davit assets/chart --namespace davit-system --values assets/plain/values.yaml >> $(1)/assets/davit.yaml
endef

debug: tools
	cargo build $(CARGO_FLAGS) --bins --examples

# Without micromamba, a Rust toolchain with the WebAssembly target and KUBEBUILDER_ASSETS will do.
tools: $(if $(CONDA),$(TOOLS)/installed)
	@command -v cc >/dev/null || { echo "Install a C compiler, such as gcc or clang." >&2; exit 1; }
	@test -n "$(OPENSSL_DIR)" || pkg-config --exists openssl || \
		{ echo "Install pkg-config and OpenSSL's headers, such as libssl-dev." >&2; exit 1; }
	@test -d "$$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" && \
		{ test -n "$(KUBEBUILDER_ASSETS)" || command -v kube-apiserver >/dev/null; } || \
		{ echo "Install micromamba, with which make fetches Rust, etcd and Kubernetes." >&2; exit 1; }

$(TOOLS)/installed: environment.yml
	rm -rf "$(TOOLS)"
	"$(CONDA)" env create --yes --quiet --prefix "$(TOOLS)" --file environment.yml
	@touch "$@"

script-tools: $(VENV)/installed $(JAVASCRIPT)/installed

# For the example in Python, and for a Redfish client and a JSON Schema validator that we did not write.
$(VENV)/installed: tests/requirements.txt | tools
	@command -v python3 >/dev/null || { echo "Install Python 3.11 or later." >&2; exit 1; }
	python3 -m venv --clear "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check --requirement tests/requirements.txt
	@touch "$@"

# The tools of the examples in JavaScript, which tests share.
$(JAVASCRIPT)/installed: plugins/examples/server-beacon/javascript/package.json | tools
	mkdir -p "$(JAVASCRIPT)" && cp $< "$(JAVASCRIPT)"
	npm install --prefix "$(JAVASCRIPT)" --silent --no-audit --no-fund
	@touch "$@"
