groups:
  - name: gozero
    rules:
      - alert: GozeroModelRefused
        expr: max by (spec) (gozero_last_run_status{status="refused"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.spec }}: the gate refused the new model. See `gozero history`."
      - alert: GozeroRunFailed
        expr: max by (spec) (gozero_last_run_status{status="failed"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.spec }}: the last run failed. See `gozero history`."
      - alert: GozeroRunStuck
        expr: time() - max by (spec) (gozero_running_since_timestamp_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}: a run began over a day ago, and hangs or was killed."
      - alert: GozeroNoRecentSuccess
        expr: time() - max by (spec) (gozero_success_due_timestamp_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}: a run was due over a day ago, and none has succeeded."
      - alert: GozeroModelOld
        expr: time() - max by (spec) (gozero_model_created_timestamp_seconds) > 180 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}: the model is over 180 days old."
      - alert: GozeroDomainDrift
        expr: >-
          max by (spec, step) (gozero_unknown_domain_ratio)
          - min by (spec, step) (min_over_time(gozero_unknown_domain_ratio[90d])) > 0.1
          or max by (spec, step) (gozero_unknown_domain_ratio) > 0.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}, {{ $labels.step }}: many domains are unknown to the model."
      - alert: GozeroRecordsRejected
        expr: max by (spec, step) (gozero_rejected_records) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}, {{ $labels.step }}: {{ $value }} records were skipped."
      - alert: GozeroWorkersLost
        expr: max by (spec, step) (gozero_retries) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.spec }}, {{ $labels.step }}: work was begun again {{ $value }} times."
      - alert: GozeroSchedulerDown
        expr: max by (instance) (up{job="gozero-scheduler"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The scheduler at {{ $labels.instance }} does not answer."
