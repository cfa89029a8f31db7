# yaml-language-server: $schema=../schemas/job.schema.json
# Compares the model of train.yaml with the term-frequency baseline, and writes a report.
state: ${GOZERO_ROOT:-lab}/state
pushgateway: ${GOZERO_PUSHGATEWAY:-}

train:
  dataset: ${GOZERO_ROOT:-lab}/dataset
  preset: frequency
  output: ${GOZERO_ROOT:-lab}/frequency

evaluate:
  model:
    - ${GOZERO_ROOT:-lab}/frequency
    - ${GOZERO_ROOT:-lab}/model
  dataset: ${GOZERO_ROOT:-lab}/dataset
  report: ${GOZERO_ROOT:-lab}/report
