---
- name: Add the healthy nodes
  ansible.builtin.import_playbook: ../../../playbooks/add_nodes.yml
  vars:
    fleet_nodes: gpu[03-04]
    fleet_slurm_like: gpu01
    fleet_slurm_restart_members: true
    fleet_report_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/reports"
