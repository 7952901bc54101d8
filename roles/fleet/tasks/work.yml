---
# A failure is rescued, so that the other nodes go on and the run reaches its report.
- name: Do the step
  ignore_unreachable: true
  block:
    - name: "{{ _fleet_title | default(_fleet.title) }}"
      gpufleet.cluster.fleet_step:
      become: "{{ true if _fleet.become else omit }}"  # The preflight runs anywhere, so there --become decides.
  rescue:
    - name: Note the failure
      gpufleet.cluster.fleet_step:
        result: {failed: true, msg: "{{ ansible_failed_result.msg | default('') }}"}
