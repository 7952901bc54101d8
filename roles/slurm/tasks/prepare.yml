---
- name: Keep slurmd from starting early
  gpufleet.cluster.slurmd:
    state: held
  become: true
  register: _fleet_result

- name: Install Slurm
  when: not _fleet.facts.installed
  block:
    - name: Install the packages
      ansible.builtin.package:
        name: "{{ _fleet.settings.slurm_packages }}"
      become: true

    - name: Check the new install
      gpufleet.cluster.slurmd_info:
        cluster: "{{ _fleet.cluster }}"
        prefix: "{{ _fleet.settings.slurm_prefix }}"
      become: true
