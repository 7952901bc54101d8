---
scenario:
  name: slurm-static-configless
