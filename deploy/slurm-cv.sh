#!/usr/bin/env bash
# Cross-validates on Slurm, with a share of the folds for each task of an array:
#
#   sbatch --array=0-4 deploy/slurm-cv.sh STUDY OUT [polyome's flags...]
#
# `polyome` must be on the PATH, and STUDY, its files and OUT on a file system that all nodes share.
# The last task to finish merges the results. Submit the same array again to finish what was lost.
#SBATCH --job-name=polyome-cv
#SBATCH --cpus-per-task=4
#SBATCH --requeue
set -euo pipefail
study=${1:?give the study file} out=${2:?give the output folder}
shift 2

shard=$((${SLURM_ARRAY_TASK_ID:?submit this with --array} - SLURM_ARRAY_TASK_MIN))
exec polyome cv "$study" --out "$out" --shards "$SLURM_ARRAY_TASK_COUNT" --shard "$shard" "$@"
