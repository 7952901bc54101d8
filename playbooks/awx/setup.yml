---
# Sets a cluster up in AWX. Needs the collection awx.awx, and its CONTROLLER_* variables. See docs/awx.md.
- name: Set up AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    # Read as data, so that the Jinja in them reaches AWX as it is.
    _fleet_content: "{{ lookup('ansible.builtin.file', 'templates.yml') | from_yaml }}"
    _fleet_credential_types: "{{ lookup('ansible.builtin.file', 'credential_types.yml') | from_yaml }}"
    _fleet_name: "{{ gpufleet_awx_name | default('gpufleet', true) }}"
    _fleet_organization: "{{ gpufleet_awx_organization | default('Default', true) }}"
    _fleet_wanted: "{{ gpufleet_awx_playbooks | default(_fleet_content.playbooks | list, true) }}"
    _fleet_playbooks: "{{ [_fleet_wanted] | flatten | join(',') | regex_findall('[A-Za-z0-9_]+') }}"
    _fleet_approval_timeout: "{{ gpufleet_awx_approval_timeout | default('') | string | trim or 86400 }}"
    _fleet_approved: "{{ _fleet_content.playbooks | dict2items | selectattr('value.approval') | map(attribute='key') | select('in', _fleet_playbooks) }}"
    _fleet_groups: "{{ gpufleet_awx_scale_groups | default([], true) }}"
    # Each is a group's name, or the answers to the survey.
    _fleet_scaled: >-
      {{ (_fleet_groups.split(',') | map('trim') | select if _fleet_groups is string else [_fleet_groups] | flatten) | list }}
    _fleet_scale_questions: "{{ _fleet_content.playbooks.scale_nodes.survey | map(attribute='variable') | list }}"
  tasks:
    - name: Require the project and the image
      ansible.builtin.assert:
        that:
          - gpufleet_awx_project_url | default('', true) | length > 0
          - gpufleet_awx_image | default('', true) | length > 0
        fail_msg: >-
          Set gpufleet_awx_project_url to the project's git URL, and gpufleet_awx_image to the execution environment's
          image. See docs/awx.md.
        quiet: true

    - name: Refuse unknown playbooks
      ansible.builtin.assert:
        that: _fleet_playbooks is subset(_fleet_content.playbooks | list)
        fail_msg: gpufleet_awx_playbooks must be a list out of {{ _fleet_content.playbooks | join(', ') }}.
        quiet: true

    - name: Refuse a timeout that would be read as 0, which never expires
      ansible.builtin.assert:
        that: _fleet_approval_timeout | string is match('[0-9]+$')
        fail_msg: gpufleet_awx_approval_timeout is {{ _fleet_approval_timeout }}. Give seconds, such as 3600, or 0 for no limit.
        quiet: true

    - name: Refuse a schedule that has no template, no group, or an answer to no question
      ansible.builtin.assert:
        that:
          - "'scale_nodes' in _fleet_playbooks"
          - (item.fleet_group | default('') if item is mapping else item) | default('', true) | string | length > 0
          - item is not mapping or item | list is subset(_fleet_scale_questions)
        fail_msg: >-
          gpufleet_awx_scale_groups needs scale_nodes among the playbooks. Each entry is a group's name, or has fleet_group
          and others out of {{ _fleet_scale_questions | join(', ') }}.
        quiet: true
      loop: "{{ _fleet_scaled }}"

    # Included, so that this playbook loads where awx.awx is not installed.
    - name: Make the objects
      ansible.builtin.include_tasks: tasks/objects.yml
