#!/usr/bin/env bash
# Runs a job spec on a Ray cluster that spans the allocation. With gozero's environment active:
#   sbatch cluster/slurm.sbatch jobs/retrain.yaml
# The nodes are exclusive because Ray ends by stopping every Ray process of yours on them.
#SBATCH --job-name=gozero
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --dependency=singleton
set -euo pipefail

spec=${1:?give the job spec to run}
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# Every node reads the token from ~/.ray/auth_token, in the home folder that they share.
ray get-auth-token --generate >/dev/null

# Slurm runs this script on the first node, which becomes the head.
srun --cpu-bind=none ray symmetric-run \
  --address "$SLURMD_NODENAME:6379" --min-nodes "$SLURM_JOB_NUM_NODES" \
  -- env RAY_ADDRESS=auto gozero run "$spec"
