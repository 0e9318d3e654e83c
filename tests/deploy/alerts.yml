# For `promtool test rules`. Each alert fires for its fault, and is silent for a harmless thing that looks like it.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: an outage, but not a restart
    interval: 1m
    input_series:
      - { series: 'up{job="mkb"}', values: 1 0 1 1 0x5 }
      - { series: 'mkb_workers_online{role="builder"}', values: 1 0 1 0x10 }
      - { series: 'mkb_workers_online{role="agent"}', values: 1x13 }
    alert_rule_test:
      - { eval_time: 1m, alertname: FarmDown }
      - eval_time: 7m
        alertname: FarmDown
        exp_alerts:
          - exp_labels: { severity: critical, job: mkb }
            exp_annotations: { summary: The API or its database does not answer. See `docker compose ps`. }
      - { eval_time: 6m, alertname: WorkersMissing }
      - eval_time: 9m
        alertname: WorkersMissing
        exp_alerts:
          - exp_labels: { severity: critical, role: builder }
            exp_annotations: { summary: No builder worker is online. }

  - name: a line that stands still, but not one that is long, or behind long runs
    interval: 1m
    input_series:
      - { series: 'mkb_queue_oldest_seconds{stage="builder"}', values: 0+60x30 }
      - { series: 'mkb_queue_wait_seconds_count{stage="builder"}', values: 7x30 }
      - { series: 'mkb_queue_oldest_seconds{stage="device"}', values: 0+60x30 }
      - { series: 'mkb_queue_wait_seconds_count{stage="device"}', values: 0+1x30 }
      - { series: 'mkb_queue_oldest_seconds{stage="agent"}', values: 0+60x30 }
      - { series: 'mkb_queue_wait_seconds_count{stage="agent"}', values: 16x30 }
      - { series: 'mkb_jobs_running{stage="agent"}', values: 16x30 }
    alert_rule_test:
      - { eval_time: 12m, alertname: QueueStalled }
      - eval_time: 20m
        alertname: QueueStalled
        exp_alerts:
          - exp_labels: { severity: critical, stage: builder }
            exp_annotations:
              summary: Jobs wait for the builder stage, and none is taken. `mkb jobs show ID` says why.

  - name: many failures, but not a small share
    interval: 1m
    input_series:
      - { series: 'mkb_jobs_total{state="failed"}', values: 0+1x60 }
      - { series: 'mkb_jobs_total{state="done"}', values: 0+99x29 2880+9x30 }
      - { series: 'mkb_jobs_total{state="cancelled"}', values: 0+500x60 }
    alert_rule_test:
      - { eval_time: 25m, alertname: JobsFailing }
      - eval_time: 58m
        alertname: JobsFailing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: 10% of jobs fail. See `mkb jobs --state failed`. }

  - name: one failure on a quiet farm
    interval: 1m
    input_series:
      - { series: 'mkb_jobs_total{state="failed"}', values: 0x15 1x15 }
      - { series: 'mkb_jobs_total{state="done"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 25m, alertname: JobsFailing }

  - name: a phone that is lost or failing, but not one that is replugged or drained
    interval: 1m
    input_series:
      - { series: 'mkb_device_state{device="lost", state="offline"}', values: 0 1x10 }
      - { series: 'mkb_device_state{device="replugged", state="offline"}', values: 0x5 1 1 1 0 0 }
      - { series: 'mkb_device_state{device="retired", state="drained"}', values: 1x10 }
      - { series: 'mkb_device_state{device="failing", state="quarantined"}', values: 0x5 1x5 }
    alert_rule_test:
      - eval_time: 8m
        alertname: DeviceOffline
        exp_alerts:
          - exp_labels: { severity: warning, device: lost, state: offline }
            exp_annotations: { summary: "lost is offline. If it has gone for good, run `mkb admin drain` on it." }
      - { eval_time: 4m, alertname: PhoneQuarantined }
      - eval_time: 8m
        alertname: PhoneQuarantined
        exp_alerts:
          - exp_labels: { severity: warning, device: failing, state: quarantined }
            exp_annotations: { summary: failing keeps failing. `mkb admin devices` says how. }

  - name: a phone that stays hot or flat, but not one that cools or charges
    interval: 1m
    input_series:
      - { series: 'mkb_phone_battery_celsius{device="warm"}', values: 40x15 }
      - { series: 'mkb_phone_battery_celsius{device="throttled"}', values: 35x15 }
      - { series: 'mkb_phone_thermal_status{device="throttled"}', values: 1x15 }
      - { series: 'mkb_phone_battery_celsius{device="cooling"}', values: 45-1x15 }
      - { series: 'mkb_phone_thermal_status{device="cooling"}', values: 0x15 }
      - { series: 'mkb_phone_battery_percent{device="flat"}', values: 19x40 }
      - { series: 'mkb_phone_battery_percent{device="charging"}', values: 1+1x40 }
    alert_rule_test:
      - eval_time: 12m
        alertname: PhoneHot
        exp_alerts:
          - exp_labels: { severity: warning, device: warm }
            exp_annotations: { summary: "warm is too hot to be timed. Take it out of its case, and give it air." }
          - exp_labels: { severity: warning, device: throttled }
            exp_annotations: { summary: "throttled is too hot to be timed. Take it out of its case, and give it air." }
      - eval_time: 35m
        alertname: PhoneFlat
        exp_alerts:
          - exp_labels: { severity: warning, device: flat }
            exp_annotations: { summary: flat has too little charge to be timed. Give it a powered port. }
