# The parts from which random writes are made. `base` is a valid object. A fragment in `good` is valid by itself, though
# maybe not as an update or beside another, and one in `bad` is refused or pruned.
metadata:
  good:
    - {labels: {a: "1"}}
    - {labels: {a: "2", example.com/b: ""}}
    - {labels: {a: null}}
    - {labels: {}}
    - {annotations: {note: one}}
    - {annotations: {note: two, Example.com/Other: x y}}
    - {annotations: null}
    - {finalizers: [example.com/a]}
    - {finalizers: [example.com/b, example.com/a]}
    - {finalizers: []}
    - {finalizers: null}
    - {ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a, controller: true}]}
    - {ownerReferences: [{apiVersion: v1, kind: Node, name: b, uid: b}]}
  bad:
    - {labels: {"a b": c}}
    - {labels: {a: "-"}}
    - {labels: {a: 1}}
    - {annotations: {a/b/c: d}}
    - {finalizers: [plain]}
    - {finalizers: ["a b"]}
    - {finalizers: [orphan, foregroundDeletion]}
    - {ownerReferences: [{apiVersion: v1, kind: Node, name: "", uid: c}]}
    - {ownerReferences: [{apiVersion: v1, kind: Node, name: c, uid: c, controller: true}]}
    - {uid: other}
    - {resourceVersion: null}
    - {deletionTimestamp: "2031-01-01T00:00:00Z"}
    - {unknown: 1}
kinds:
  - apiVersion: v1
    kind: ConfigMap
    base: {}
    good:
      - {data: {a: "1"}}
      - {data: {a: "2", b: "2"}}
      - {data: {c.txt: ""}}
      - {data: {a: null}}
      - {data: {}}
      - {data: null}
      - {binaryData: {z: AAEC}}
      - {immutable: false}
    bad: [{data: {a/b: c}}, {data: {a: 1}}, {binaryData: {a: AAEC}}, {binaryData: {z: "!"}}, {immutable: true}, {spec: {a: 1}}]
  - apiVersion: v1
    kind: Secret
    base: {}
    good:
      - {data: {a: MQ==}}
      - {data: {a: Mg==, b: Mg==}}
      - {data: null}
      - {stringData: {a: "1"}}
      - {stringData: {b: text, password: p}}
      - {type: Opaque}
    bad:
      - {data: {a: not base64}}
      - {stringData: {"a b": c}}
      - {type: kubernetes.io/tls}
      - {type: kubernetes.io/basic-auth}
      - {immutable: true}
  - apiVersion: v1
    kind: Service
    base: {spec: {ports: [{name: web, port: 80}]}}
    good:
      - {spec: {selector: {app: a}}}
      - {spec: {selector: {tier: b}}}
      - {spec: {ports: [{name: web, port: 80, targetPort: http}]}}
      - {spec: {ports: [{name: dns, port: 53, protocol: UDP}, {name: web, port: 80, protocol: TCP}]}}
      - {spec: {ports: [{name: tls, port: 443, targetPort: 8443}]}}
      - {spec: {type: ClusterIP}}
      - {spec: {type: NodePort}}
      - {spec: {type: LoadBalancer}}
      - {spec: {sessionAffinity: ClientIP}}
      - {spec: {publishNotReadyAddresses: false}}
    bad:
      - {spec: {clusterIP: None}}
      - {spec: {type: ExternalName, externalName: example.com}}
      - {spec: {type: Other}}
      - {spec: {ports: [{port: 70000}]}}
      - {spec: {ports: [{port: 1}, {port: 2}]}}
      - {spec: {ports: [{port: "80"}]}}
      - {spec: {ports: null}}
    status:
      - {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
      - {status: {conditions: [{type: A, status: "True", reason: R, message: m, lastTransitionTime: "2030-01-01T01:00:00+01:00"}]}}
  - apiVersion: v1
    kind: ServiceAccount
    base: {}
    good: [{secrets: [{name: a}]}, {secrets: [{name: b}]}, {imagePullSecrets: [{name: a}]}, {automountServiceAccountToken: false}]
    bad: [{automountServiceAccountToken: "no"}]
  - apiVersion: v1
    kind: Pod
    base: {spec: {containers: [{name: main, image: app}]}}
    good:
      - {}
      - {spec: {containers: [{name: main, image: "app:latest"}]}}
      - {spec: {containers: [{name: main, image: "app:1", resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]}}
      - {spec: {containers: [{name: main, image: app, ports: [{containerPort: 80}], resources: {requests: {cpu: 1}}}]}}
      - {spec: {nodeName: node}}
      - {spec: {serviceAccountName: robot, hostNetwork: false}}
      - {spec: {tolerations: [{operator: Exists}]}}
    bad:
      - {spec: {containers: []}}
      - {spec: {containers: [{name: Main, image: app}]}}
      - {spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 1}, requests: {cpu: 2}}}]}}
      - {spec: {restartPolicy: Sometimes}}
      - {spec: {unknown: 1}}
    status:
      - {status: {phase: Running}}
      - {status: {phase: Succeeded}}
      - {status: {podIP: 192.0.2.1}}
      - {status: {conditions: [{type: Ready, status: "True"}]}}
      - {status: {conditions: [{type: Other, status: "False"}]}}
  - apiVersion: apps/v1
    kind: Deployment
    base:
      spec:
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
    good:
      - {spec: {replicas: 0}}
      - {spec: {replicas: 3}}
      - {spec: {replicas: null}}
      - {spec: {paused: false, minReadySeconds: 0}}
      - {spec: {strategy: {type: Recreate}}}
      - {spec: {strategy: {rollingUpdate: {maxSurge: 2}}}}
      - {spec: {template: {metadata: {annotations: {restart: now}}}}}
      - {spec: {template: {spec: {nodeSelector: {a: b}}}}}
      - {spec: {template: {spec: {nodeSelector: {c: d}}}}}
      - {spec: {template: {spec: {containers: [{name: side, image: side}, {name: main, image: "app:2", args: [a]}]}}}}
      - {spec: {template: {spec: {containers: [{name: extra, image: extra, readinessProbe: {httpGet: {port: 80}}}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, image: "app:1", env: [{name: A, value: "1"}, {name: B, value: ""}]}]}}}}
      - spec:
          template:
            spec:
              containers: [{name: main, image: "app:1", env: [{name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: A}]}]
      - {spec: {template: {spec: {volumes: [{name: a, configMap: {name: a}}, {name: b}]}}}}
      - {spec: {template: {spec: {volumes: [{name: c, hostPath: {path: /c}}, {name: d, secret: {secretName: d}}]}}}}
    bad:
      - {spec: {replicas: -1}}
      - {spec: {replicas: "2"}}
      - {spec: {replica: 2}}
      - {spec: {selector: {matchLabels: {app: b}}}}
      - {spec: {template: {spec: {restartPolicy: Never}}}}
      - {spec: {template: {spec: {containers: [{name: bare}]}}}}
      - {spec: {template: {spec: {containers: [{name: twice, image: a}, {name: twice, image: b}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, image: a, volumeMounts: [{name: none, mountPath: /a}]}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, image: a, resources: {limits: {cpu: lots}}}]}}}}
    status:
      - {status: {replicas: 2, readyReplicas: 2, availableReplicas: 1}}
      - {status: {replicas: 0}}
      - {status: {observedGeneration: 1}}
      - {status: {conditions: [{type: Available, status: "True"}]}}
  - apiVersion: apps/v1
    kind: DaemonSet
    base:
      spec:
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
    good:
      - {spec: {updateStrategy: {type: OnDelete}}}
      - {spec: {minReadySeconds: 5}}
      - {spec: {template: {spec: {hostNetwork: true, priorityClassName: system-node-critical}}}}
    bad: [{spec: {selector: null}}, {spec: {updateStrategy: {type: Other}}}]
    status: [{status: {numberReady: 1}}, {status: {numberAvailable: 0}}]
  - apiVersion: apps/v1
    kind: StatefulSet
    base:
      spec:
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
    good:
      - {spec: {replicas: 2}}
      - {spec: {serviceName: a}}
      - {spec: {updateStrategy: {type: RollingUpdate}}}
      - {spec: {template: {metadata: {labels: {b: c}}}}}
      - {spec: {volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
    bad: [{spec: {podManagementPolicy: Other}}, {spec: {replicas: -1}}]
    status: [{status: {replicas: 1}}, {status: {readyReplicas: 1}}]
  - apiVersion: batch/v1
    kind: Job
    # A real server gives a Job without labels a new version on its first write, even if that changes nothing.
    base: {spec: {template: {metadata: {labels: {app: b}}, spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}
    good:
      - {spec: {parallelism: 2}}
      - {spec: {backoffLimit: 0}}
      - {spec: {completions: 3}}
      - {spec: {ttlSecondsAfterFinished: 0}}
      - {spec: {template: {metadata: {labels: {app: a}}}}}
    bad: [{spec: {template: {spec: {restartPolicy: Always}}}}, {spec: {parallelism: -1}}]
    status: [{status: {active: 1}}, {status: {active: 0}}]
  - apiVersion: v1
    kind: Event
    base: {involvedObject: {kind: Node, name: a}}
    good: [{reason: A, message: m}, {count: 2}, {count: 0}, {type: Warning}, {lastTimestamp: "2030-01-01T00:00:00.5Z"}]
    bad: [{involvedObject: {namespace: other}}, {eventTime: "2030-01-01T00:00:00.000000Z"}, {firstTimestamp: today}]
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    base: {}
    good:
      - {spec: {holderIdentity: a, leaseDurationSeconds: 15}}
      - {spec: {holderIdentity: ""}}
      - {spec: {leaseTransitions: 0}}
      - {spec: {renewTime: "2030-01-01T00:00:00.123456Z"}}
    bad: [{spec: {leaseDurationSeconds: 0}}, {spec: {renewTime: "2030-01-01T00:00:00Z"}}]
  - apiVersion: example.com/v1alpha1
    kind: Gadget
    base: {spec: {size: 1}}
    good:
      - {spec: {size: 2}}
      - {spec: {mode: Manual}}
      - {spec: {mode: null}}
      - {spec: {note: null}}
      - {spec: {note: abc}}
      - {spec: {replicas: 2}}
      - {spec: {limit: 5}}
      - {spec: {limit: 50%}}
      - {spec: {ratio: 0.5}}
      - {spec: {tags: [a, b]}}
      - {spec: {tags: [c, a]}}
      - {spec: {tags: []}}
      - {spec: {args: [a, a]}}
      - {spec: {args: [b]}}
      - {spec: {ports: [{port: 1}, {port: 2, name: two}]}}
      - {spec: {ports: [{port: 3}, {port: 2, weight: 5}, {port: 1, protocol: UDP}]}}
      - {spec: {ports: [{port: 2, name: other}, {port: 1, protocol: TCP}]}}
      - {spec: {selector: {a: b}}}
      - {spec: {selector: {c: d}}}
      - {spec: {limits: {a: 1}}}
      - {spec: {limits: {b: 2}}}
      - {spec: {tuning: {}}}
      - {spec: {tuning: {label: a}}}
      - {spec: {tuning: {level: 5}}}
      - {spec: {free: {a: {b: 1}, list: [1]}}}
      - {spec: {free: {a: {c: 2}}}}
      - {spec: {source: {url: a}}}
      - {spec: {template: {apiVersion: v1, kind: Thing, metadata: {name: a}, any: 1}}}
    bad:
      - {spec: {size: 0}}
      - {spec: {size: 11}}
      - {spec: {size: 1.5}}
      - {spec: {size: "1"}}
      - {spec: {size: null}}
      - {spec: {mode: Other}}
      - {spec: {note: ABC}}
      - {spec: {note: abcdefg}}
      - {spec: {limit: true}}
      - {spec: {ratio: 1}}
      - {spec: {replicas: -1}}
      - {spec: {tags: [a, a]}}
      - {spec: {args: [a, b, c]}}
      - {spec: {ports: [{port: 1}, {port: 1}]}}
      - {spec: {ports: [{name: none}]}}
      - {spec: {ports: [{port: 1, unknown: 1}]}}
      - {spec: {limits: {a: b}}}
      - {spec: {source: {path: a}}}
      - {spec: {template: {kind: null, any: 2}}}
      - {spec: {unknown: 1}}
      - {unknown: 1}
    status:
      - {status: {replicas: 1, selector: a=b}}
      - {status: {conditions: [{type: A, since: "2030-01-01T00:00:00Z"}]}}
      - {status: {conditions: [{type: B}]}}
      - {status: {conditions: [{type: A, since: today}]}}
      - {status: {unknown: 1}}
      - {status: null}
  - apiVersion: example.com/v1alpha1
    kind: Note
    base: {}
    good: [{text: a}, {text: b}, {spec: {a: 1}}, {spec: {b: [1]}}, {spec: {a: null}}, {status: {a: 1}}]
    bad: [{text: 1}]
  - apiVersion: metal.ironcore.dev/v1alpha1
    kind: ServerClaim
    base: {spec: {image: a, power: "On"}}
    good:
      - {spec: {power: "Off"}}
      - {spec: {image: b}}
      - {spec: {ignitionSecretRef: {}}}
      - {spec: {ignitionSecretRef: {name: a}}}
      - {spec: {ignitionSecretRef: null}}
    bad: [{spec: {power: Maybe}}, {spec: {image: 1}}, {spec: {imag: a}}]
    status:
      - {status: {phase: Bound}}
      - {status: {conditions: [{type: Ready, status: "True", reason: A, message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]}}
      - {status: {conditions: [{type: Ready, status: "True", reason: "a b", message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]}}
