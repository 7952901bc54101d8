---
- name: Note which hosts have the change
  gpufleet.cluster.slurm_reconfigure:
    caught_up: "{{ _fleet.receipts }}"
    prefix: "{{ _fleet.settings.slurm_prefix }}"
    actor: "{{ _fleet.actor }}"
    lock_timeout: "{{ _fleet.settings.lock_timeout }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
