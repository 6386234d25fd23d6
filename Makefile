# Davit's entry points. Each target sets up all that it needs.

DATA ?= ../shared
TOOLS := $(CURDIR)/.tools
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(TOOLS)/bin:$(PATH)
export DAVIT_COMPILE_CACHE := $(CURDIR)/target/compiled
# Always the whole workspace, so that every target builds its dependencies with the same features.
CARGO_FLAGS := --workspace --locked
DAVIT := target/debug/davit
VENV := $(TOOLS)/venv

.PHONY: demo test build bench lint generate conformance tools debug
.NOTPARALLEL:

demo: debug
	target/debug/davit-demo $(DAVIT)

test: tools
	cargo test $(CARGO_FLAGS)

build: tools
	cargo build --locked --release --package davit
	target/release/davit plugin export target/plugins

bench: build debug
	target/debug/davit-bench target/release/davit

conformance: tools $(VENV)/installed
	@test -d "$(DATA)/upstream-crds" -a -d "$(DATA)/redfish-captures" || \
		{ echo "Set DATA to the folder that holds upstream-crds and redfish-captures." >&2; exit 1; }
	DAVIT_DATA="$(abspath $(DATA))" DAVIT_PYTHON="$(VENV)/bin/python" cargo test $(CARGO_FLAGS) --test conformance

lint: debug $(VENV)/installed
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets --test conformance -- -D warnings
	$(VENV)/bin/ruff check --no-cache host
	$(VENV)/bin/ruff format --no-cache --check host
	$(VENV)/bin/mypy --strict --cache-dir target/mypy host/sim/check_with_sushy.py
	@rm -rf target/generated
	$(call generate_into,target/generated)
	diff -ru crds target/generated/crds
	diff -u host/bundle/manifests.json target/generated/host/bundle/manifests.json

generate: debug
	@rm -rf crds
	$(call generate_into,.)

define generate_into
	@mkdir -p $(1)/host/bundle
	target/debug/examples/crds $(1)/crds
	$(DAVIT) plugin inspect > target/manifests.json && mv target/manifests.json $(1)/host/bundle/
endef

debug: tools
	cargo build $(CARGO_FLAGS) --bins --examples

# Without micromamba, a Rust toolchain with the WebAssembly target and KUBEBUILDER_ASSETS will do.
tools: $(if $(CONDA),$(TOOLS)/installed)
	@command -v cc >/dev/null || { echo "Install a C compiler, such as gcc or clang." >&2; exit 1; }
	@test -d "$$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" && \
		{ test -n "$(KUBEBUILDER_ASSETS)" || command -v kube-apiserver >/dev/null; } || \
		{ echo "Install micromamba, with which make fetches Rust, etcd and Kubernetes." >&2; exit 1; }

$(TOOLS)/installed: environment.yml
	rm -rf "$(TOOLS)"
	"$(CONDA)" env create --yes --quiet --prefix "$(TOOLS)" --file environment.yml
	@touch "$@"

# The Python that checks the simulator with a client that we did not write.
$(VENV)/installed: host/sim/requirements.txt | tools
	@command -v python3 >/dev/null || { echo "Install Python 3.11 or later." >&2; exit 1; }
	python3 -m venv --clear "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check --requirement host/sim/requirements.txt
	@touch "$@"
