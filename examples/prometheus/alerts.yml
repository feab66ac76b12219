groups:
  - name: drover
    rules:
      - alert: DroverAway
        expr: up{job="drover"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, or the token has expired. Run drover doctor on its host.
      - alert: DroverDiskFull
        expr: drover_accepting_jobs == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server's disk is too full for new jobs.
      - alert: DroverAwaitsReview
        expr: drover_awaiting_review == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The restored server starts no job until an operator has run drover review.
      - alert: DroverOneCopyLeft
        expr: drover_store_copies == 1 and drover_etcd_up
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No standby is in step, so none can take over. Run drover server list.
      - alert: DroverStandbyNotInStep
        expr: drover_server_state{state!~"leader|in_step"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Server {{ $labels.server }} is {{ $labels.state }}.
      - alert: DroverEtcdAway
        expr: drover_etcd_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: etcd does not answer, so no standby can take over, and losing one stops all changes.
      - alert: DroverNodeUnwell
        expr: drover_node_state{state=~"down|suspect"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is {{ $labels.state }}.
      - alert: DroverStalled
        expr: sum(drover_jobs{state="queued"}) > 0 and sum(drover_cores_used) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs are queued and none runs. Ask drover why.
      - alert: DroverJobsFailing
        expr: sum(rate(drover_jobs_ended_total{state="failed"}[30m])) > 0.5 * sum(rate(drover_jobs_ended_total[30m]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: More than half of the jobs that end have failed.
