#!/usr/bin/env bash
# Trains on Slurm, with the views' features divided among N tasks, or with one task for each view and replica:
#
#   sbatch --ntasks=N deploy/slurm.sh STUDY OUT --workers N [polyome's flags...]
#   sbatch --ntasks=VIEWS*REPLICAS deploy/slurm.sh STUDY OUT [REPLICAS [polyome's flags...]]
#
# `polyome` must be on the PATH, and STUDY, its files and OUT on a file system that all nodes share.
# A job that is requeued or submitted again continues from its last checkpoint.
#SBATCH --job-name=polyome
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --requeue
set -euo pipefail
study=${1:?give the study file} out=${2:?give the output folder}
shift 2
if [[ ${1:-} =~ ^[0-9]+$ ]]; then set -- --replicas "$@"; fi

mkdir -p "$out"
credentials=$(mktemp -d "$out/.credentials.XXXXXX")
trap 'rm -rf "$credentials"' EXIT
polyome credentials --out "$credentials" > /dev/null

# Task 0 runs on the first node, and hosts the coordinator. Each task's rank is its SLURM_PROCID.
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
port=$((20000 + SLURM_JOB_ID % 10000))
for attempt in 1 2 3; do
  status=0
  srun --kill-on-bad-exit polyome worker "$study" --coordinator "$first_node:$port" --listen 0.0.0.0:0 \
    --credentials "$credentials" --out "$out" "$@" || status=$?
  # 2 is a mistake in the files or settings, which another attempt would repeat.
  if [ "$status" = 0 ] || [ "$status" = 2 ]; then break; fi
  echo "attempt $attempt ended with status $status" >&2
done
exit "$status"
