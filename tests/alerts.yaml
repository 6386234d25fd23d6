# For `promtool test rules`: each alert waits, and then fires on series as the operator names them.
rule_files: [../assets/chart/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="f26702e4.ironcore.dev", instance="a"}', values: 0+0x420}
    alert_rule_test:
      - {eval_time: 1m, alertname: DavitHasNoLeader, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica holds the Lease, so nothing is reconciled."}
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="f26702e4.ironcore.dev", instance="a"}', values: 1+0x420}
      - {series: 'leader_election_master_status{name="f26702e4.ironcore.dev", instance="b"}', values: 0+0x420}
      - {series: 'davit_plugin_ready{plugin="a", reason="Held"}', values: 0+0x420}
      - {series: 'davit_plugin_ready{plugin="b", reason="Suspended"}', values: 0+0x420}
      - {series: 'controller_runtime_reconcile_panics_total{plugin="a"}', values: 0+1x420}
      - {series: 'workqueue_depth{plugin="a", name="server", instance="a"}', values: 101+0x420}
      - {series: 'workqueue_depth{plugin="b", name="bmc", instance="b"}', values: 500+0x420}
      - {series: 'davit_redfish_bmcs{state="silent"}', values: 2+0x420}
      - {series: 'davit_policy_held_objects{policy="p", rule="r", mode="Enforce"}', values: 1+0x420}
      - {series: 'davit_objects{kind="Server", field="/status/state", value="Error"}', values: 3+0x420}
    alert_rule_test:
      - {eval_time: 7h, alertname: DavitHasNoLeader, exp_alerts: []}
      - {eval_time: 1m, alertname: DavitPluginNotRunning, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitPluginNotRunning
        exp_alerts:
          - exp_labels: {severity: warning, plugin: a, reason: Held}
            exp_annotations: {summary: "The plugin a is Held. See `kubectl get plugins`."}
      - {eval_time: 1m, alertname: DavitPluginCrashing, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitPluginCrashing
        exp_alerts:
          - exp_labels: {severity: warning, plugin: a}
            exp_annotations: {summary: "The plugin a keeps being stopped. See `davit status`."}
      - {eval_time: 1m, alertname: DavitQueueBehind, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitQueueBehind
        exp_alerts:
          - exp_labels: {severity: warning, plugin: a, name: server}
            exp_annotations: {summary: "The plugin a cannot keep up."}
      - {eval_time: 1m, alertname: DavitBMCsSilent, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitBMCsSilent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "2 BMCs time out. See `davit status`."}
      - {eval_time: 1m, alertname: DavitPolicyHolding, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitPolicyHolding
        exp_alerts:
          - exp_labels: {severity: info, policy: p, rule: r}
            exp_annotations: {summary: "The rule r of p has been holding objects for hours."}
      - {eval_time: 1m, alertname: DavitServersInError, exp_alerts: []}
      - eval_time: 7h
        alertname: DavitServersInError
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "3 Servers are in the state Error."}
  - interval: 1m
    input_series:
      - {series: 'davit_unreadable_objects{group="a.example", kind="Widget"}', values: 1+0x60}
      - {series: 'davit_unreadable_objects{group="", kind="Secret"}', values: 0+0x60}
      - {series: 'davit_log_lines_dropped_total{stream="log"}', values: 0+9x60}
      - {series: 'davit_log_lines_dropped_total{stream="audit"}', values: 0+0x30 1+1x30}
      - {series: 'davit_cache_stale_seconds{group="", kind="Secret"}', values: 0+0x30 60+60x30}
    alert_rule_test:
      - {eval_time: 31m, alertname: DavitCacheStale, exp_alerts: []}
      - eval_time: 1h
        alertname: DavitCacheStale
        exp_alerts:
          - exp_labels: {severity: critical, kind: Secret}
            exp_annotations: {summary: "The cache of Secret no longer follows the cluster. `/readyz` says why."}
      - {eval_time: 1m, alertname: DavitObjectsUnreadable, exp_alerts: []}
      - eval_time: 1h
        alertname: DavitObjectsUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, kind: Widget}
            exp_annotations: {summary: 'Objects of the kind Widget cannot be read. The log names them under "object set aside".'}
      - {eval_time: 20m, alertname: DavitAuditLinesDropped, exp_alerts: []}
      - eval_time: 1h
        alertname: DavitAuditLinesDropped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The audit log has lost lines, since the operator's output is not being read."}
