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
      - alert: DavitBMCsRefuseLogin
        expr: max(davit_conditions{kind="BMC", type="Ready", reason="Unauthorized"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} BMCs refuse their login. `davit status` names the secret."
      - alert: DavitBMCsUnreachable
        expr: max(davit_conditions{kind="BMC", type="Ready", reason="Unreachable"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} BMCs cannot be reached. See `davit status`."
      - alert: DavitFirmwareFailed
        expr: max by (kind) (davit_objects{field="/status/state", value="Failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the kind {{ $labels.kind }} have failed, and may keep their machines in maintenance."
      - alert: DavitRolloutHalted
        expr: max by (kind) (davit_conditions{kind=~".+Set", type="Ready", reason="Halted"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has halted. See `davit rollout status`.
      - alert: DavitHardwareCritical
        expr: max(davit_conditions{type="Healthy", reason="Critical"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} Servers have a critical fault. See `davit servers --health Critical`."
      - alert: DavitHardwareWarning
        expr: max(davit_conditions{type="Healthy", reason="Warning"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} Servers have a part that warns. See `davit servers --health Warning`."
      - alert: DavitObjectsStuck
        # A maintenance that waits for an approval is blocked too, and has an alert of its own.
        expr: >-
          max by (kind) (sum by (instance, kind) (
            davit_conditions{kind!="ServerMaintenance", type="Blocked", reason=~"Fault|Acknowledgement|Superseded"}
            or davit_conditions{kind="ServerMaintenance", type="Ready", reason!~"WaitingFor.*|InMaintenance|ApprovalNeeded|Denied"}
          )) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the kind {{ $labels.kind }} have needed a person for an hour. See `davit status`."
      - alert: DavitApprovalAwaited
        expr: max(davit_conditions{kind="ServerMaintenance", type="Ready", reason="ApprovalNeeded"}) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} maintenances wait for their tenants' approval. See `davit status`."
      - alert: DavitPolicyInvalid
        expr: max by (policy, reason) (davit_policy_ready == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Policy {{ $labels.policy }} is {{ $labels.reason }}. See `kubectl describe policy`.
      - alert: DavitRequestsForbidden
        expr: max(increase(rest_client_requests_total{code="403"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing the operator. See `davit doctor`.
