format: 1
name: a Server is labelled once
crashSweep: true
steps:
  - apply:
      - {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server, metadata: {name: a}, status: {manufacturer: Dell Inc.}}
    expect:
      effects:
        - {verb: patch, kind: Server, name: a}
      objects:
        - {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server, metadata: {name: a, labels: {example.com/vendor: dell-inc}}}
      logs: [labelled as dell-inc]
