# yaml-language-server: $schema=../schemas/job.schema.json
# Keeps a model and two proteomes up to date with GO and Swiss-Prot. When nothing is new, it only
# checks. Query the result as lab/registry@current/human.
state: ${GOZERO_ROOT:-lab}/state
schedule: {cron: 0 3 * * sun, timezone: UTC}
pushgateway: ${GOZERO_PUSHGATEWAY:-}

fetch:
  data: [go, constraints, taxonomy, swissprot, interpro, UP000005640, UP000000625]
  output: ${GOZERO_ROOT:-lab}/data
  mirror: ${GOZERO_MIRROR:-}

retrain:
  registry: ${GOZERO_ROOT:-lab}/registry
  prepare:
    proteins: ${GOZERO_ROOT:-lab}/data/swissprot.dat.gz
    ontology: ${GOZERO_ROOT:-lab}/data/go.obo
    taxonomy: ${GOZERO_ROOT:-lab}/data/taxdump.tar.gz
    taxon_constraints: ${GOZERO_ROOT:-lab}/data/taxon-constraints
    domain_names: ${GOZERO_ROOT:-lab}/data/entry.list
  train:
    device: ${GOZERO_DEVICE:-auto}
  gate: {metric: wfmax, tolerance: 0.01}
  annotate:
    human:
      inputs: ${GOZERO_ROOT:-lab}/data/UP000005640.dat.gz
    e-coli:
      inputs: ${GOZERO_ROOT:-lab}/data/UP000000625.dat.gz
  diff: {min_score: 0.3}
