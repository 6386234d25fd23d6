apiVersion: v2
name: davit
description: A Kubernetes operator for bare-metal servers, whose reconcilers are WebAssembly components
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
