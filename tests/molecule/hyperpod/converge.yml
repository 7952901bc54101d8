---
- name: Grow the group by one node
  ansible.builtin.import_playbook: ../../../playbooks/add_nodes.yml
  vars:
    fleet_group: gpu
    fleet_count: 3
    fleet_report_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/reports"
