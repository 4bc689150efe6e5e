#!/bin/bash
#SBATCH --job-name=swarmsweep
#SBATCH --array=1-8
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=300M
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

# SWARMSWEEP_DB and SWARMSWEEP_BROKER come from the shell that calls sbatch.
swarmsweep worker --exit-when-idle &
worker=$!

hand_back() {
    kill -TERM "$worker" 2>/dev/null
    wait "$worker"
}

# SLURM requeues a pre-empted job by itself, but not one that nears its time limit.
job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
trap 'hand_back; scontrol requeue "${job:-$SLURM_JOB_ID}"; exit' USR1
trap 'hand_back; exit' TERM
wait "$worker"
