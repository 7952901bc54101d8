---
- name: Keep the play's own keywords from passing over a failure
  ignore_errors: false
  run_once: false  # noqa: run-once[task]
  block:
    - name: Enter the role
      gpufleet.cluster.fleet_role: {stage: enter}

    - name: Read the fleet_* variables
      gpufleet.cluster.fleet_role: {stage: begin, workflow: "{{ _fleet_workflow }}"}
      tags: [always]

    - name: Take the steps  # Included, so that a host which the role's `when` leaves out does no task for the others.
      ansible.builtin.include_tasks: passes.yml

    - name: Sum up the run
      gpufleet.cluster.fleet_role: {stage: end}
      register: _fleet_end

    - name: Publish its outcome, beside those of the other roles and batches
      ansible.builtin.set_stats:
        data: {gpufleet_roles: "{{ _fleet_end.outcomes }}"}

    - name: Fail the hosts that must not go on
      gpufleet.cluster.fleet_role: {stage: leave}
