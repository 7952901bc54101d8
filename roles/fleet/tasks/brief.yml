---
- name: Read what the hosts need from the controller
  gpufleet.cluster.fleet_run: {do: brief}
  vars: {_fleet_controller: "{{ lookup('gpufleet.cluster.fleet_run', 'controller') }}"}
  delegate_to: "{{ _fleet_controller.host }}"
  become: "{{ _fleet_controller.become }}"
  run_once: true  # noqa: run-once[task]
  no_log: true
  ignore_errors: true  # Each host fails with its message.
  ignore_unreachable: true
  register: _fleet_briefing
