# yaml-language-server: $schema=../schemas/job.schema.json
# Downloads the public data once, and trains the default model on it.
state: ${GOZERO_ROOT:-lab}/state
pushgateway: ${GOZERO_PUSHGATEWAY:-}

fetch:
  output: ${GOZERO_ROOT:-lab}/data
  mirror: ${GOZERO_MIRROR:-}

prepare:
  proteins: ${GOZERO_ROOT:-lab}/data/swissprot.dat.gz
  ontology: ${GOZERO_ROOT:-lab}/data/go.obo
  taxonomy: ${GOZERO_ROOT:-lab}/data/taxdump.tar.gz
  taxon_constraints: ${GOZERO_ROOT:-lab}/data/taxon-constraints
  domain_names: ${GOZERO_ROOT:-lab}/data/entry.list
  output: ${GOZERO_ROOT:-lab}/dataset

train:
  dataset: ${GOZERO_ROOT:-lab}/dataset
  device: ${GOZERO_DEVICE:-auto}
  output: ${GOZERO_ROOT:-lab}/model
