---
# On EKS alone. For Slurm, the survey lists this step in `without`.
- name: Check that the nodes can be emptied
  ansible.builtin.import_role:
    name: gpufleet.cluster.kubernetes
    tasks_from: check_leave
    rolespec_validate: false
