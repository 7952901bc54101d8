---
# On EKS alone. For Slurm, the survey lists this step in `without`.
- name: Delete the Node objects
  ansible.builtin.import_role:
    name: gpufleet.cluster.kubernetes
    tasks_from: delete
    rolespec_validate: false
