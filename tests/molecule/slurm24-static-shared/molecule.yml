---
scenario:
  name: slurm24-static-shared
