---
- name: Read the controller's files
  ansible.builtin.import_tasks: read_files.yml

- name: Bring the files and daemons up to date
  gpufleet.cluster.slurm_conf_sync:
    files: "{{ _fleet_conf.files if _fleet.cluster.distribution != 'configless' or 'slurmctld' in _fleet.peer else [] }}"
    superseded: "{{ _fleet_conf.superseded }}"
    serial: "{{ _fleet_conf.serial }}"
    restart: "{{ _fleet.peer }}"
  become: true
  vars: {ansible_no_target_syslog: true}  # no_log would not keep the files' content out of the journal.
  register: _fleet_result
  changed_when: _fleet_step == 'update_peers' and _fleet_result is changed
