#!/bin/bash
#SBATCH --job-name=swarmsweep
#SBATCH --array=1-8
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=300M
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60

# SWARMSWEEP_DB and SWARMSWEEP_BROKER come from the shell that calls sbatch.
# exec lets SLURM's SIGTERM reach the worker itself.
exec swarmsweep worker --exit-when-idle
