---
scenario:
  name: slurm24
