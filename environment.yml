# The toolchain and control plane that `make` installs into .tools.
name: davit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - coredns=1.8.4
  - crane=0.21.6
  - cosign=3.0.4
  - kubernetes-helm=4.2.0
  - lua=5.5.0
  - typescript=5.9.3
  - biome=2.4.10
  - shellcheck=0.11.0
