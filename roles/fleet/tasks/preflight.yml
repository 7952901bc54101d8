---
- name: Run the preflight
  gpufleet.cluster.fleet_preflight:
    options: "{{ _fleet.settings.preflight }}"
  # preflight.yml runs anywhere, so there the choice stays with --become.
  become: "{{ omit if _fleet.workflow == 'preflight' else true }}"
  register: _fleet_result
