---
- name: Ask the scheduler
  gpufleet.cluster.fleet_run: {do: guard, turn: "{{ _fleet_part.turn }}"}
  vars: {_fleet_controller: "{{ lookup('gpufleet.cluster.fleet_run', 'controller') }}"}
  delegate_to: "{{ _fleet_controller.host }}"
  become: "{{ _fleet_controller.become }}"
  run_once: true  # noqa: run-once[task]
  ignore_errors: true  # noqa: ignore-errors No host gets a ticket then.
  ignore_unreachable: true
