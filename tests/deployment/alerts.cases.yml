# For `promtool test rules`. Each alert fires for one case, and stays quiet for one that is close.
rule_files: [../../cluster/alerts.yml]
evaluation_interval: 1m
tests:
  - name: nodes go down one after the other
    interval: 1m
    input_series:
      - {series: 'up{job="rowlock",instance="a"}', values: 1 0 1 0x20}
      - {series: 'up{job="other",instance="x"}', values: 0x20}
      - {series: 'rowlock_ready{job="rowlock",instance="b"}', values: 1x4 0x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: RowlockNodeDown, exp_alerts: []}
      - {eval_time: 5m, alertname: RowlockNoNodeReady, exp_alerts: []}
      - {eval_time: 14m, alertname: RowlockNodeNotReady, exp_alerts: []}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="RowlockNodeDown",instance="a"}', value: 1}
          - {labels: '{alertname="RowlockNodeNotReady",instance="b"}', value: 1}
          - {labels: '{alertname="RowlockNoNodeReady"}', value: 1}

  - name: five voters lose one, and then another
    interval: 1m
    input_series:
      - {series: 'rowlock_voters{instance="a"}', values: 5x30}
      - {series: 'rowlock_reachable_voters{instance="a"}', values: 4x10 3x20}
      - {series: 'rowlock_is_leader{instance="a"}', values: 1x30}
      - {series: 'rowlock_voters{instance="alone"}', values: 1x30}
      - {series: 'rowlock_reachable_voters{instance="alone"}', values: 1x30}
      - {series: 'rowlock_is_leader{instance="alone"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: RowlockQuorumAtRisk, exp_alerts: []}
      - eval_time: 17m
        alertname: RowlockQuorumAtRisk
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The loss of one more voter would stop the cluster}

  - name: a is well, and on b all goes wrong after 20 minutes
    interval: 1m
    input_series:
      - {series: 'rowlock_ready{job="rowlock",instance="a"}', values: 1x60}
      - {series: 'rowlock_leader_changes_total{instance="b"}', values: 1x15 2+1x3 5+1x40}
      - {series: 'rowlock_edits_blocked{instance="b"}', values: 0x20 1x40}
      - {series: 'rowlock_damage_found{instance="b"}', values: 0x20 1x40}
      - {series: 'rowlock_disk_free_bytes{instance="b"}', values: 2e9x20 1e9x40}
      - {series: 'rowlock_disk_free_bytes{instance="big"}', values: 3e10x20 2e10x40}
      - {series: 'rowlock_store_bytes{instance="big"}', values: 1e11x60}
      - {series: 'rowlock_tls_certificate_left_seconds{instance="b"}', values: 1210900-60x60}
      - {series: 'rowlock_write_seconds_bucket{instance="b",le="0.1"}', values: 0+100x20 2000+90x40}
      - {series: 'rowlock_write_seconds_bucket{instance="b",le="1"}', values: 0+100x60}
      - {series: 'rowlock_write_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RowlockFrequentElections"}', value: 1}
          - {labels: '{alertname="RowlockEditsBlocked"}', value: 1}
          - {labels: '{alertname="RowlockDamageFound",instance="b"}', value: 1}
          - {labels: '{alertname="RowlockDiskLow",instance="b"}', value: 1}
          - {labels: '{alertname="RowlockDiskLow",instance="big"}', value: 1}
          - {labels: '{alertname="RowlockCertificateExpires",instance="b"}', value: 1}
          - {labels: '{alertname="RowlockSlowWrites",instance="b"}', value: 1}
