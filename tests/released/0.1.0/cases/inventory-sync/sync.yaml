format: 1
name: a record is stored, left alone, and removed with its Server
settings: {origin: "https://inventory.example"}
crashSweep: true
steps:
  - apply:
      - apiVersion: v1
        kind: Secret
        metadata: {namespace: default, name: inventory}
        data: {token: czNjcmV0}
      - apiVersion: metal.ironcore.dev/v1alpha1
        kind: Server
        metadata: {name: a}
        spec: {uuid: ""}
        status: {model: R750}
    replies:
      - {url: "https://inventory.example/servers/a", status: 404}
      - {method: PUT, url: "https://inventory.example/servers/a", status: 201}
    expect:
      effects:
        - {method: PUT, url: "https://inventory.example/servers/a", with: {model: R750}}
      logs: [stored the record (at plugins/examples/inventory-sync/src/lib.rs]

  - replies:
      - url: https://inventory.example/servers/a
        body: {serialNumber: null, model: R750, memory: null, interfaces: []}
    wait: 2h
    expect:
      effects: []

  - replies:
      - {method: DELETE, url: "https://inventory.example/servers/a", status: 204}
    delete:
      - {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server, metadata: {name: a}}
    expect:
      effects:
        - {method: DELETE, url: "https://inventory.example/servers/a"}
