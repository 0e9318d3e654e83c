groups:
  - name: farm
    rules:
      - alert: FarmDown
        expr: up{job="mkb"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The API or its database does not answer. See `docker compose ps`.

      - alert: WorkersMissing
        expr: mkb_workers_online == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.role }} worker is online.

      # A long line is no fault while it moves. Runs are left out while any is under way, since one can take hours.
      - alert: QueueStalled
        expr: |
          mkb_queue_oldest_seconds > 600
          unless increase(mkb_queue_wait_seconds_count[10m]) > 0
          unless mkb_jobs_running{stage="agent"} > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Jobs wait for the {{ $labels.stage }} stage, and none is taken. `mkb jobs show ID` says why.

      # A failed job is a fault of the farm. A wrong kernel is a job that is done.
      - alert: JobsFailing
        expr: |
          sum(increase(mkb_jobs_total{state="failed"}[15m]))
            / sum(increase(mkb_jobs_total{state=~"done|failed"}[15m])) > 0.05
          and sum(increase(mkb_jobs_total{state="failed"}[15m])) >= 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs fail. See `mkb jobs --state failed`."

  - name: devices
    rules:
      - alert: DeviceOffline
        expr: mkb_device_state{state="offline"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} is offline. If it has gone for good, run `mkb admin drain` on it."

      - alert: PhoneQuarantined
        expr: mkb_device_state{state="quarantined"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} keeps failing. `mkb admin devices` says how."

      # These two have the limits at which a phone is no longer timed.
      - alert: PhoneHot
        expr: max by (device) (mkb_phone_battery_celsius >= 40 or mkb_phone_thermal_status > 0)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} is too hot to be timed. Take it out of its case, and give it air."

      - alert: PhoneFlat
        expr: mkb_phone_battery_percent < 20
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} has too little charge to be timed. Give it a powered port."
