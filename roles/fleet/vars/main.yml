---
_fleet: "{{ lookup('gpufleet.cluster.step_input', _fleet_step) }}"
