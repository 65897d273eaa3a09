# For `promtool test rules`. Each case has a series that must fire, in time, and others that must not.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: A run that stays due
    interval: 1m
    input_series:
      - series: 'fieldcast_forecast_due_timestamp_seconds{region="stuck"}'
        values: 0x90
      - series: 'fieldcast_forecast_due_timestamp_seconds{region="hourly"}'
        values: 0x20 3600x59 7200x10
    alert_rule_test:
      - {alertname: FieldcastForecastStale, eval_time: 60m}
      - alertname: FieldcastForecastStale
        eval_time: 70m
        exp_alerts:
          - exp_labels: {region: stuck, severity: critical}
            exp_annotations:
              summary: "The next forecast of stuck is over an hour late."
              runbook: docs/runbook.md#a-forecast-is-late

  - name: A backlog that never empties
    interval: 1m
    input_series:
      - series: 'fieldcast_waiting_messages{consumer="knn-superres"}'
        values: 1+1x60
      - series: 'fieldcast_waiting_messages{consumer="publisher"}'
        values: 900x20 0 900x40
    alert_rule_test:
      - {alertname: FieldcastLagging, eval_time: 40m}
      - alertname: FieldcastLagging
        eval_time: 50m
        exp_alerts:
          - exp_labels: {consumer: knn-superres, severity: warning}
            exp_annotations:
              summary: "knn-superres has not caught up for 45 minutes."
              runbook: docs/runbook.md#messages-are-waiting

  - name: A letter that stays, and one that was replayed
    interval: 1m
    input_series:
      - series: 'fieldcast_dead_letters{consumer="trainer"}'
        values: 0x5 1x20
      - series: 'fieldcast_dead_letters{consumer="publisher"}'
        values: 0x5 1x5 0x20
    alert_rule_test:
      - {alertname: FieldcastDeadLetters, eval_time: 3m}
      - alertname: FieldcastDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {consumer: trainer, severity: warning}
            exp_annotations:
              summary: "trainer has given up on messages."
              runbook: docs/runbook.md#there-are-dead-letters

  - name: Silent stations, but not a region without any, nor a publisher's old value
    interval: 1m
    input_series:
      - series: 'fieldcast_forecast_degraded{service="monitor", region="hills", code="silent_stations"}'
        values: 1x90
      - series: 'fieldcast_forecast_degraded{service="monitor", region="hills", code="no_model"}'
        values: 1x90
      - series: 'fieldcast_forecast_degraded{service="publisher", region="hills", code="stale_observations"}'
        values: 1x90
      - series: 'fieldcast_forecast_degraded{service="monitor", region="bare", code="no_stations"}'
        values: 1x90
      - series: 'fieldcast_station_poll_timestamp_seconds{region="hills"}'
        values: 0+60x90
    alert_rule_test:
      - {alertname: FieldcastStationsSilent, eval_time: 50m}
      - alertname: FieldcastStationsSilent
        eval_time: 70m
        exp_alerts:
          - exp_labels: {region: hills, code: silent_stations, severity: warning}
            exp_annotations:
              summary: "Forecasts of hills lack readings: silent_stations."
              runbook: docs/runbook.md#stations-are-silent

  - name: A loss, but not a tie
    interval: 1m
    input_series:
      - series: 'fieldcast_live_mae{service="monitor", region="hills", variable="wind_speed"}'
        values: 1.2x800
      - series: 'fieldcast_live_raw_mae{service="monitor", region="hills", variable="wind_speed"}'
        values: 1x800
      - series: 'fieldcast_live_mae{service="monitor", region="hills", variable="temperature"}'
        values: 1.02x800
      - series: 'fieldcast_live_raw_mae{service="monitor", region="hills", variable="temperature"}'
        values: 1x800
    alert_rule_test:
      - {alertname: FieldcastWorseThanRawModel, eval_time: 11h}
      - alertname: FieldcastWorseThanRawModel
        eval_time: 13h
        exp_alerts:
          - exp_labels: {region: hills, variable: wind_speed, severity: warning}
            exp_annotations:
              summary: "The wind_speed of hills has been worse than the weather model's own."
              runbook: docs/runbook.md#forecasts-are-worse-than-the-raw-model

  - name: An outage that lasts, but not one of two minutes
    interval: 1m
    input_series:
      - series: 'fieldcast_outage_waits_total{dependency="kafka"}'
        values: 0+6x30
      - series: 'fieldcast_outage_waits_total{dependency="store"}'
        values: 0 6 12x28
    alert_rule_test:
      - {alertname: FieldcastDependencyDown, eval_time: 9m}
      - alertname: FieldcastDependencyDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {dependency: kafka, severity: critical}
            exp_annotations:
              summary: "Fieldcast cannot use its kafka."
              runbook: docs/runbook.md#pods-are-not-ready

  - name: A monitor that cannot look
    interval: 1m
    input_series:
      - series: 'fieldcast_monitor_blind{dependency="store"}'
        values: 1x30
      - series: 'fieldcast_monitor_blind{dependency="kafka"}'
        values: 0x30
    alert_rule_test:
      - {alertname: FieldcastDependencyDown, eval_time: 9m}
      - alertname: FieldcastDependencyDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {dependency: store, severity: critical}
            exp_annotations:
              summary: "Fieldcast cannot use its store."
              runbook: docs/runbook.md#pods-are-not-ready

  - name: A service with no replica up, but not one with one of two
    interval: 1m
    input_series:
      - series: 'up{job="fieldcast", service="monitor", pod="a"}'
        values: 1x30
      - series: 'up{job="fieldcast", service="trainer", pod="b"}'
        values: 0x30
      - series: 'up{job="fieldcast", service="api", pod="c"}'
        values: 0x30
      - series: 'up{job="fieldcast", service="api", pod="d"}'
        values: 1x30
    alert_rule_test:
      - {alertname: FieldcastServiceDown, eval_time: 9m}
      - alertname: FieldcastServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: trainer, severity: critical}
            exp_annotations:
              summary: "No replica of trainer answers."
              runbook: docs/runbook.md#a-pod-keeps-restarting

  - name: No monitor at all
    interval: 1m
    input_series:
      - series: 'up{job="fieldcast", service="api", pod="a"}'
        values: 1x30
    alert_rule_test:
      - {alertname: FieldcastServiceDown, eval_time: 9m}
      - alertname: FieldcastServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: fieldcast, service: monitor, severity: critical}
            exp_annotations:
              summary: "No replica of monitor answers."
              runbook: docs/runbook.md#a-pod-keeps-restarting
