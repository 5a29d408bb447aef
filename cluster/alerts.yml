# Prometheus alert rules. They expect a job named rowlock that scrapes each node of one cluster.
groups:
  - name: rowlock
    rules:
      - alert: RowlockNodeDown
        expr: up{job="rowlock"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped: it is down, or the token has expired"

      - alert: RowlockNoNodeReady
        expr: absent(rowlock_ready{job="rowlock"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node is ready: the quorum is lost, or nothing can be scraped"

      - alert: RowlockNodeNotReady
        expr: rowlock_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no leader, or has not caught up"

      - alert: RowlockQuorumAtRisk
        expr: >
          rowlock_reachable_voters < rowlock_voters
          and rowlock_reachable_voters <= floor(rowlock_voters / 2) + 1
          and rowlock_is_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The loss of one more voter would stop the cluster"

      - alert: RowlockFrequentElections
        expr: max by (job) (increase(rowlock_leader_changes_total[15m])) > 6
        labels: {severity: warning}
        annotations:
          summary: "The leader keeps changing: look at disks and network, or raise election-timeout"

      - alert: RowlockEditsBlocked
        expr: max by (job) (rowlock_edits_blocked) == 1
        labels: {severity: critical}
        annotations:
          summary: "Edits are refused because disks are full"

      - alert: RowlockDiskLow
        expr: rowlock_disk_free_bytes < 2^30 or rowlock_disk_free_bytes < rowlock_store_bytes / 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has less than 1 GiB free, or than a quarter of its store"

      - alert: RowlockDamageFound
        expr: rowlock_damage_found == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has damaged files: replace the node"

      - alert: RowlockSlowWrites
        expr: histogram_quantile(0.99, rate(rowlock_write_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, one write in a hundred takes over half a second"

      - alert: RowlockCertificateExpires
        expr: rowlock_tls_certificate_left_seconds < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 14 days left"
