# Each alert has a section in docs/runbook.md, and a test in infra/checks/alerts.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fieldcast
spec:
  groups:
    - name: fieldcast
      rules:
        - alert: FieldcastForecastStale
          expr: time() - max by (namespace, region) (fieldcast_forecast_due_timestamp_seconds) > 3600
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "The next forecast of {{ $labels.region }} is over an hour late."
            runbook: docs/runbook.md#a-forecast-is-late

        - alert: FieldcastLagging
          expr: max by (namespace, consumer) (fieldcast_waiting_messages) > 0
          for: 45m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.consumer }} has not caught up for 45 minutes."
            runbook: docs/runbook.md#messages-are-waiting

        - alert: FieldcastDeadLetters
          expr: max by (namespace, consumer) (fieldcast_dead_letters) > 0
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.consumer }} has given up on messages."
            runbook: docs/runbook.md#there-are-dead-letters

        - alert: FieldcastStationsSilent
          # A region that was set up without stations has no polls.
          expr: |
            max by (namespace, region, code) (
              fieldcast_forecast_degraded{service="monitor", code=~"silent_stations|stale_observations|no_stations"}
            ) == 1
            and on (namespace, region) fieldcast_station_poll_timestamp_seconds
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "Forecasts of {{ $labels.region }} lack readings: {{ $labels.code }}."
            runbook: docs/runbook.md#stations-are-silent

        - alert: FieldcastWorseThanRawModel
          # The margin and the wait keep a tie, or one bad night, from firing it.
          expr: |
            max by (namespace, region, variable) (fieldcast_live_mae{service="monitor"})
            > 1.05 * max by (namespace, region, variable) (fieldcast_live_raw_mae{service="monitor"})
          for: 12h
          labels: {severity: warning}
          annotations:
            summary: "The {{ $labels.variable }} of {{ $labels.region }} has been worse than the weather model's own."
            runbook: docs/runbook.md#forecasts-are-worse-than-the-raw-model

        - alert: FieldcastDependencyDown
          expr: |
            sum by (namespace, dependency) (rate(fieldcast_outage_waits_total[5m])) > 0
            or max by (namespace, dependency) (fieldcast_monitor_blind) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "Fieldcast cannot use its {{ $labels.dependency }}."
            runbook: docs/runbook.md#pods-are-not-ready

        - alert: FieldcastServiceDown
          # Without the monitor, most of the other alerts cannot fire.
          expr: max by (namespace, service) (up{job="fieldcast"}) == 0 or absent(up{job="fieldcast", service="monitor"})
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "No replica of {{ $labels.service }} answers."
            runbook: docs/runbook.md#a-pod-keeps-restarting
