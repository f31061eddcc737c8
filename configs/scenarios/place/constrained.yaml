task: place
description: No GPUs, but zones, taints, spread, affinity, interference and priorities
arrivals: {kind: fill, load: 1.3}
nodes:
  - {name: general-a, count: 10, cpu: "16", memory: 64Gi, labels: {topology.kubernetes.io/zone: a}}
  - {name: general-b, count: 10, cpu: "16", memory: 64Gi, labels: {topology.kubernetes.io/zone: b}}
  - {name: general-c, count: 10, cpu: "16", memory: 64Gi, labels: {topology.kubernetes.io/zone: c}}
  - {name: compute-a, count: 5, cpu: "32", memory: 64Gi, labels: {topology.kubernetes.io/zone: a}}
  - {name: compute-b, count: 5, cpu: "32", memory: 64Gi, labels: {topology.kubernetes.io/zone: b}}
  - {name: compute-c, count: 5, cpu: "32", memory: 64Gi, labels: {topology.kubernetes.io/zone: c}}
  - {name: storage-a, count: 3, cpu: "16", memory: 128Gi, labels: {topology.kubernetes.io/zone: a, disk: ssd}}
  - {name: storage-b, count: 3, cpu: "16", memory: 128Gi, labels: {topology.kubernetes.io/zone: b, disk: ssd}}
  - {name: storage-c, count: 3, cpu: "16", memory: 128Gi, labels: {topology.kubernetes.io/zone: c, disk: ssd}}
  - name: spot
    count: 10
    cpu: "16"
    memory: 64Gi
    labels: {topology.kubernetes.io/zone: a}
    taints: [{key: spot}]
pods:
  - name: web
    weight: 30
    cpu: 1500m
    memory: 2Gi
    spread: [{max_skew: 2}]
  - name: api
    weight: 20
    cpu: 2500m
    memory: 6Gi
    spread: [{max_skew: 1, hard: false}]
    pod_affinity: [{match: {app: cache}, weight: 50}]
  - name: cache
    weight: 8
    cpu: "1"
    memory: 20Gi
    pod_anti_affinity: [{match: {app: cache}}]
    node_affinity: [{match: {disk: ssd}, weight: 30}]
  - name: db
    weight: 2
    cpu: "6"
    memory: 48Gi
    priority: 100
    node_selector: {disk: ssd}
    pod_anti_affinity: [{match: {app: db}}]
    interference: {batch: 0}
  - name: indexer
    weight: 4
    cpu: "3"
    memory: 12Gi
    pod_affinity: [{match: {app: db}, topology: topology.kubernetes.io/zone}]
  - name: batch
    weight: 14
    cpu: "5"
    memory: 16Gi
    tolerations: [{key: spot}]
  - name: render
    weight: 3
    cpu: "14"
    memory: 24Gi
    tolerations: [{key: spot}]
    interference: {render: 0}
