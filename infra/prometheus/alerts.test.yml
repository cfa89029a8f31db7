# promtool test rules infra/prometheus/alerts.test.yml
# In each test, the spec `good` stays just short of the alert that `bad` raises.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: outcomes, retries, rejected records and drift
    interval: 1m
    input_series:
      - {series: 'gozero_last_run_status{spec="bad",status="refused"}', values: 0 1 0}
      - {series: 'gozero_last_run_status{spec="bad",status="failed"}', values: 0 0 1}
      - {series: 'gozero_last_run_status{spec="good",status="succeeded"}', values: 1 1 1}
      - {series: 'gozero_retries{spec="bad",step="train"}', values: 0 3 3}
      - {series: 'gozero_retries{spec="good",step="train"}', values: 0 2 2}
      - {series: 'gozero_rejected_records{spec="bad",step="prepare"}', values: 0 7 7}
      - {series: 'gozero_rejected_records{spec="good",step="prepare"}', values: 0 0 0}
      - {series: 'gozero_unknown_domain_ratio{spec="bad",step="rises"}', values: 0.1 0.25 0.25}
      - {series: 'gozero_unknown_domain_ratio{spec="bad",step="high"}', values: 0.6 0.6 0.6}
      - {series: 'gozero_unknown_domain_ratio{spec="good",step="high"}', values: 0.4 0.45 0.45}
    alert_rule_test:
      - eval_time: 1m
        alertname: GozeroModelRefused
        exp_alerts:
          - exp_labels: {spec: bad, severity: critical}
            exp_annotations: {summary: "bad: the gate refused the new model. See `gozero history`."}
      - {eval_time: 2m, alertname: GozeroModelRefused, exp_alerts: []}
      - {eval_time: 1m, alertname: GozeroRunFailed, exp_alerts: []}
      - eval_time: 2m
        alertname: GozeroRunFailed
        exp_alerts:
          - exp_labels: {spec: bad, severity: critical}
            exp_annotations: {summary: "bad: the last run failed. See `gozero history`."}
      - eval_time: 1m
        alertname: GozeroWorkersLost
        exp_alerts:
          - exp_labels: {spec: bad, step: train, severity: warning}
            exp_annotations: {summary: "bad, train: work was begun again 3 times."}
      - eval_time: 1m
        alertname: GozeroRecordsRejected
        exp_alerts:
          - exp_labels: {spec: bad, step: prepare, severity: warning}
            exp_annotations: {summary: "bad, prepare: 7 records were skipped."}
      - eval_time: 1m
        alertname: GozeroDomainDrift
        exp_alerts:
          - exp_labels: {spec: bad, step: high, severity: warning}
            exp_annotations: {summary: "bad, high: many domains are unknown to the model."}
          - exp_labels: {spec: bad, step: rises, severity: warning}
            exp_annotations: {summary: "bad, rises: many domains are unknown to the model."}

  # The tests' clock starts at 0, so the past is negative.
  - name: ages
    interval: 1m
    input_series:
      - {series: 'gozero_running_since_timestamp_seconds{spec="bad"}', values: "-86401"}
      - {series: 'gozero_running_since_timestamp_seconds{spec="good"}', values: "-86399"}
      - {series: 'gozero_success_due_timestamp_seconds{spec="bad"}', values: "-86401"}
      - {series: 'gozero_success_due_timestamp_seconds{spec="good"}', values: "-86399"}
      - {series: 'gozero_model_created_timestamp_seconds{spec="bad"}', values: "-15552001"}
      - {series: 'gozero_model_created_timestamp_seconds{spec="good"}', values: "-15551999"}
    alert_rule_test:
      - eval_time: 0m
        alertname: GozeroRunStuck
        exp_alerts:
          - exp_labels: {spec: bad, severity: warning}
            exp_annotations: {summary: "bad: a run began over a day ago, and hangs or was killed."}
      - eval_time: 0m
        alertname: GozeroNoRecentSuccess
        exp_alerts:
          - exp_labels: {spec: bad, severity: warning}
            exp_annotations: {summary: "bad: a run was due over a day ago, and none has succeeded."}
      - eval_time: 0m
        alertname: GozeroModelOld
        exp_alerts:
          - exp_labels: {spec: bad, severity: warning}
            exp_annotations: {summary: "bad: the model is over 180 days old."}

  - name: the scheduler
    interval: 1m
    input_series:
      - {series: 'up{job="gozero-scheduler",instance="bad"}', values: 1 0x12}
      - {series: 'up{job="gozero-scheduler",instance="good"}', values: 1 0x5 1x6}
    alert_rule_test:
      - {eval_time: 10m, alertname: GozeroSchedulerDown, exp_alerts: []}
      - eval_time: 11m
        alertname: GozeroSchedulerDown
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: The scheduler at bad does not answer.}
