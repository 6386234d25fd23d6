format: 1
name: a free Server is held, and given back when the time is up
strict: true
alongside: [server, server-maintenance]
servers:
  - {name: node}
crashSweep: true
steps:
  - apply:
      - apiVersion: example.com/v1alpha1
        kind: ServerHold
        metadata: {namespace: default, name: short}
        spec: {serverRef: {name: node}, seconds: 600}
    wait: 5m
    expect:
      objects:
        - {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server, metadata: {name: node}, status: {state: Maintenance}}
      logs: [holding node]

  - wait: 6m
    expect:
      effects:
        - {verb: delete, kind: ServerMaintenance}
        - {verb: patch-status, kind: ServerHold, name: short}
      objects:
        - apiVersion: example.com/v1alpha1
          kind: ServerHold
          metadata: {namespace: default, name: short}
          status: {conditions: [{reason: Done}]}
---
format: 1
name: a claimed Server is held only once its owner approves
strict: true
alongside: [server, server-maintenance]
servers:
  - {name: node, claim: database}
steps:
  - apply:
      - apiVersion: example.com/v1alpha1
        kind: ServerHold
        metadata: {namespace: default, name: short}
        spec: {serverRef: {name: node}, seconds: 600}
    wait: 1h
    expect:
      objects:
        - apiVersion: metal.ironcore.dev/v1alpha1
          kind: Server
          metadata: {name: node}
          status: {state: Reserved, powerState: "On"}

  - apply:
      - apiVersion: metal.ironcore.dev/v1alpha1
        kind: ServerClaim
        metadata:
          namespace: default
          name: database
          annotations: {metal.ironcore.dev/maintenance-approval: "true"}
    expect:
      logs: [holding node]
