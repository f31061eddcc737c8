# Built from scaleenv's Dockerfile. None is published.
image: ""
imagePullSecrets: []

# The ConfigMap that is mounted at /policy; by default RELEASE-policy. It holds a run's
# scenario.yaml, run.json and weights.safetensors, or for any other agent the scenario alone.
configMap: ""
agent: /policy

# Each is {kind: deployment or statefulset, name}, with `namespace` if that is not the release's,
# and `service` if the scenario has several and none has the workload's name.
targets: []

prometheus:
  url: http://prometheus-operated.monitoring:9090
  # A Secret with the key `token`. It is read at each request, so it may be rotated.
  tokenSecret: ""

# In place of the default PromQL, as in {rps: 'sum(rate(requests_total[$window]))'}.
queries: {}
timezone: ""
extraArgs: []

port: 9108
resources:
  requests: {cpu: 100m, memory: 768Mi}
  limits: {memory: 1536Mi}

# Both need the Prometheus Operator. `labels` are those that your Prometheus selects them by.
serviceMonitor:
  enabled: true
  interval: 5s
  labels: {}
alerts:
  enabled: true
  for: 5m
  labels: {}
