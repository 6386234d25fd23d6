groups:
  - name: davit
    rules:
      - alert: DavitHasNoLeader
        expr: absent(leader_election_master_status{name="f26702e4.ironcore.dev"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease, so nothing is reconciled.
      - alert: DavitPluginNotRunning
        expr: max by (plugin, reason) (davit_plugin_ready{reason!~"Suspended|KindNotServed"} == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} is {{ $labels.reason }}. See `kubectl get plugins`.
      - alert: DavitPluginCrashing
        expr: sum by (plugin) (increase(controller_runtime_reconcile_panics_total{plugin!=""}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps being stopped. See `davit status`.
      - alert: DavitQueueBehind
        expr: max by (plugin, name) (workqueue_depth{plugin!=""} and on (instance) leader_election_master_status == 1) > 100
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} cannot keep up.
      - alert: DavitBMCsSilent
        expr: max(davit_redfish_bmcs{state="silent"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} BMCs time out. See `davit status`."
      - alert: DavitPolicyHolding
        expr: max by (policy, rule) (davit_policy_held_objects{mode="Enforce"}) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: The rule {{ $labels.rule }} of {{ $labels.policy }} has been holding objects for hours.
      - alert: DavitObjectsUnreadable
        expr: max by (kind) (davit_unreadable_objects) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Objects of the kind {{ $labels.kind }} cannot be read. The log names them under "object set aside".
      - alert: DavitCacheStale
        expr: max by (kind) (davit_cache_stale_seconds) > 120
        labels: {severity: critical}
        annotations:
          summary: The cache of {{ $labels.kind }} no longer follows the cluster. `/readyz` says why.
      - alert: DavitAuditLinesDropped
        expr: max(increase(davit_log_lines_dropped_total{stream="audit"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The audit log has lost lines, since the operator's output is not being read.
      - alert: DavitServersInError
        expr: max(davit_objects{kind="Server", value="Error"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Servers are in the state Error."
