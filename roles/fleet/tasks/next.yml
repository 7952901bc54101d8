---
- name: Work on the cluster
  gpufleet.cluster.fleet_run:
    do: "{{ 'pass' if _fleet_is_new_pass else 'round' }}"
  vars: {_fleet_controller: "{{ lookup('gpufleet.cluster.fleet_run', 'controller') }}"}
  delegate_to: "{{ _fleet_controller.host }}"
  become: "{{ _fleet_controller.become }}"
  run_once: true  # noqa: run-once[task]
  ignore_errors: true  # The report names the failure.
  ignore_unreachable: true
  register: _fleet

- name: Go on with the nodes that can
  ansible.builtin.include_tasks: "{{ _fleet.file | default('') }}"
  when: inventory_hostname in _fleet.cohort | default({})
