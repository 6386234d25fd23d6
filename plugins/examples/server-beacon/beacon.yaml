format: 1
name: the Server's light blinks until the time is up
strict: true
servers:
  - {name: node}
crashSweep: true
steps:
  - apply:
      - apiVersion: example.com/v1alpha1
        kind: ServerBeacon
        metadata: {namespace: default, name: find-me}
        spec: {serverRef: {name: node}, seconds: 600}
    expect:
      bmcs:
        - {server: node, has: {IndicatorLED: Blinking}}
      objects:
        - {apiVersion: example.com/v1alpha1, kind: ServerBeacon, metadata: {namespace: default, name: find-me}, status: {state: Blinking}}
      next:
        - {kind: ServerBeacon, name: find-me, after: 10m}

  - wait: 11m
    expect:
      bmcs:
        - {server: node, has: {IndicatorLED: "Off"}}
      objects:
        - {apiVersion: example.com/v1alpha1, kind: ServerBeacon, metadata: {namespace: default, name: find-me}, status: {state: Done}}
---
format: 1
name: deleting it turns the light off, also on a BMC that demands If-Match
strict: true
servers:
  - {name: node, vendor: lenovo, quirks: [Q08]}
steps:
  - apply:
      - apiVersion: example.com/v1alpha1
        kind: ServerBeacon
        metadata: {namespace: default, name: find-me}
        spec: {serverRef: {name: node}, seconds: 600}
    expect:
      bmcs:
        - {server: node, has: {IndicatorLED: Blinking}}

  - delete:
      - {apiVersion: example.com/v1alpha1, kind: ServerBeacon, metadata: {namespace: default, name: find-me}}
    expect:
      bmcs:
        - {server: node, has: {IndicatorLED: "Off"}}
      absent:
        - {apiVersion: example.com/v1alpha1, kind: ServerBeacon, metadata: {namespace: default, name: find-me}}
