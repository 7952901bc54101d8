---
# Prometheus rules for what fleet_metrics_file holds. docs/alerts.md explains them.
groups:
  - name: gpufleet
    rules:
      - alert: GpufleetNodeUnhealthy
        expr: gpufleet_node_state{state=~"unhealthy|failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} is closed for a fault. Run repair_nodes."

      - alert: GpufleetCheckFailingInService
        expr: gpufleet_node_check_failing == 1 and on (cluster, node) gpufleet_node_state{state="open"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} fails the check {{ $labels.check }}, and takes jobs."

      - alert: GpufleetNodeDown
        expr: gpufleet_node_state{state="down"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} does not answer, and nobody has closed it."

      - alert: GpufleetNodeClosedTooLong
        expr: >-
          time() - gpufleet_node_closed_timestamp_seconds > 3 * 3600
          unless on (cluster, node) gpufleet_node_state{state=~"unhealthy|failed|down"}
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} has been closed for over three hours."

      # A command that somebody typed once may never be run again, so these two end after a day.
      - alert: GpufleetRunFailed
        expr: >-
          gpufleet_last_run_success == 0
          and time() - gpufleet_last_run_timestamp_seconds < 26 * 3600
          unless gpufleet_last_run_braked == 1
        labels: {severity: warning}
        annotations:
          summary: "The last {{ $labels.workflow }} on {{ $labels.cluster }} failed. See its report."

      - alert: GpufleetBrakeTripped
        expr: gpufleet_last_run_braked == 1 and time() - gpufleet_last_run_timestamp_seconds < 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: "A brake stopped the last {{ $labels.workflow }} on {{ $labels.cluster }}. Look for a common cause."

      - alert: GpufleetSweepOverdue
        expr: time() - max by (cluster) (gpufleet_last_run_timestamp_seconds{workflow="sweep"}) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "No sweep has ended on {{ $labels.cluster }} for over a day. Check its schedule."
