format: 1
name: a Foo gets a Deployment, follows its spec, and reports what is available
strict: true
crashSweep: true
steps:
  - apply:
      - apiVersion: samplecontroller.example.com/v1alpha1
        kind: Foo
        metadata: {namespace: default, name: web}
        spec: {deploymentName: web-pods, replicas: 2}
    expect:
      objects:
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            namespace: default
            name: web-pods
            ownerReferences: [{kind: Foo, name: web, controller: true}]
          spec:
            replicas: 2
            selector: {matchLabels: {app: nginx, controller: web}}
            template:
              metadata: {labels: {app: nginx, controller: web}}
              spec: {containers: [{name: nginx, image: "nginx:latest"}]}
      events:
        - {type: Normal, reason: Synced, name: web}

  - apply:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web-pods}, status: {replicas: 2, readyReplicas: 2, availableReplicas: 2}}
      - {apiVersion: samplecontroller.example.com/v1alpha1, kind: Foo, metadata: {namespace: default, name: web}, spec: {replicas: 3}}
    expect:
      objects:
        - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web-pods}, spec: {replicas: 3}}
        - {apiVersion: samplecontroller.example.com/v1alpha1, kind: Foo, metadata: {namespace: default, name: web}, status: {availableReplicas: 2}}

  - wait: 1h
    expect:
      effects: []
---
format: 1
name: a deleted Deployment comes back, and a Foo without replicas leaves their number alone
strict: true
steps:
  - apply:
      - {apiVersion: samplecontroller.example.com/v1alpha1, kind: Foo, metadata: {namespace: default, name: web}, spec: {deploymentName: web}}

  - delete:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web}}
    expect:
      objects:
        - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}

  - apply:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 5}}
    expect:
      objects:
        - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 5}}
---
format: 1
name: somebody else's Deployment is left alone
strict: true
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {namespace: default, name: taken}
        spec:
          replicas: 7
          selector: {matchLabels: {app: other}}
          template:
            metadata: {labels: {app: other}}
            spec: {containers: [{name: other, image: "other:1"}]}
      - {apiVersion: samplecontroller.example.com/v1alpha1, kind: Foo, metadata: {namespace: default, name: web}, spec: {deploymentName: taken, replicas: 1}}
    expect:
      objects:
        - {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: taken, ownerReferences: null}, spec: {replicas: 7}}
      events:
        - {type: Warning, reason: ErrResourceExists, name: web}
      logs: [is not managed by Foo]
---
format: 1
name: a Foo without a name for its Deployment is given up
strict: true
steps:
  - apply:
      - {apiVersion: samplecontroller.example.com/v1alpha1, kind: Foo, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
    expect:
      effects: []
      logs: [deploymentName must be specified]
      next:
        - {kind: Foo, name: web, after: never}
