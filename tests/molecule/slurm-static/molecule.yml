---
scenario:
  name: slurm-static
