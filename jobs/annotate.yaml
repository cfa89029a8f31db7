# yaml-language-server: $schema=../schemas/job.schema.json
# Annotates the files that arrive in a folder, every night. GOZERO_MODEL may be registry@current.
state: ${GOZERO_ROOT:-lab}/state
schedule: {cron: 0 1 * * *, timezone: UTC}
pushgateway: ${GOZERO_PUSHGATEWAY:-}

annotate:
  inputs: ${GOZERO_ROOT:-lab}/proteins
  model: ${GOZERO_ROOT:-lab}/${GOZERO_MODEL:-model}
  skip_invalid: true
  output: ${GOZERO_ROOT:-lab}/store
  # The store is replaced when the files or the model have changed.
  overwrite: true
