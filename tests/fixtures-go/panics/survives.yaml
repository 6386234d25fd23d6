format: 1
name: Go's runtime starts, has a name and a clock, and collects garbage between imports
steps:
  - apply:
      - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: calm}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: garbage}}
    expect:
      logs: [plugin reconciled calm in 2030, plugin reconciled garbage in 2030]
