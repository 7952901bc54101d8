---
- name: Make the credential types
  awx.awx.credential_type:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    kind: cloud
    inputs: "{{ item.inputs }}"
    injectors: "{{ item.injectors }}"
  loop: "{{ _fleet_credential_types }}"
  loop_control:
    label: "{{ item.name }}"

- name: Make the execution environment
  awx.awx.execution_environment:
    name: "{{ _fleet_name }}"
    organization: "{{ _fleet_organization }}"
    image: "{{ gpufleet_awx_image }}"

- name: Make the project, and wait for AWX to find its playbooks
  awx.awx.project:
    name: "{{ _fleet_name }}"
    organization: "{{ _fleet_organization }}"
    scm_type: git
    scm_url: "{{ gpufleet_awx_project_url }}"
    scm_branch: "{{ gpufleet_awx_project_branch | default(omit, true) }}"
    credential: "{{ gpufleet_awx_project_credential | default(omit, true) }}"
    default_environment: "{{ _fleet_name }}"
    update_project: true

- name: Make the inventory
  awx.awx.inventory:
    name: "{{ _fleet_name }}"
    organization: "{{ _fleet_organization }}"

- name: Make the inventory's source
  awx.awx.inventory_source:
    name: "{{ _fleet_name }}"
    organization: "{{ _fleet_organization }}"
    inventory: "{{ _fleet_name }}"
    source_project: "{{ _fleet_name }}"
    source_path: "{{ gpufleet_awx_inventory_file }}"
    credential: "{{ gpufleet_awx_inventory_credential | default(omit, true) }}"
    execution_environment: "{{ _fleet_name }}"
    source: "{{ _fleet_content.inventory_source.source }}"
    source_vars: "{{ _fleet_content.inventory_source.source_vars }}"
    overwrite: "{{ _fleet_content.inventory_source.overwrite }}"
    overwrite_vars: "{{ _fleet_content.inventory_source.overwrite_vars }}"
    update_on_launch: "{{ _fleet_content.inventory_source.update_on_launch }}"
  when: gpufleet_awx_inventory_file | default('', true) | length > 0

- name: Make the job templates
  awx.awx.job_template:
    name: "{{ _fleet_title }}"
    organization: "{{ _fleet_organization }}"
    description: "{{ _fleet_entry.description }}"
    project: "{{ _fleet_name }}"
    playbook: playbooks/{{ item[0] }}.yml
    inventory: "{{ _fleet_name }}"
    credentials: "{{ gpufleet_awx_credentials | default(omit) }}"
    job_type: "{{ _fleet_kind.job_type }}"
    diff_mode: true
    extra_vars: "{{ _fleet_kind.extra_vars }}"
    allow_simultaneous: "{{ _fleet_entry.simultaneous }}"
    survey_enabled: "{{ _fleet_kind.survey_enabled }}"
    survey_spec: "{{ _fleet_survey if _fleet_kind.survey_enabled else omit }}"
  loop: "{{ _fleet_playbooks | product(['direct']) | list + _fleet_approved | product(['plan', 'apply']) | list }}"
  loop_control:
    label: "{{ _fleet_title }}"
  vars:
    _fleet_entry: "{{ _fleet_content.playbooks[item[0]] }}"
    _fleet_kind: "{{ _fleet_content.kinds[item[1]] }}"
    _fleet_title: "{{ _fleet_name }}: {{ _fleet_entry.name }}{{ '' if item[1] == 'direct' else ' (' ~ item[1] ~ ')' }}"
    _fleet_survey: &survey
      name: "{{ _fleet_entry.name }}"
      description: "{{ _fleet_entry.description }}"
      spec: "{{ _fleet_entry.survey }}"

- name: Make the workflows
  awx.awx.workflow_job_template:
    name: "{{ _fleet_title }} (with approval)"
    organization: "{{ _fleet_organization }}"
    description: "{{ _fleet_entry.description }}"
    allow_simultaneous: "{{ _fleet_entry.simultaneous }}"
    # A workflow's variables override its jobs' own, so a launcher could blank fleet_plan.
    ask_variables_on_launch: false
    survey_enabled: true
    survey_spec: *survey
    workflow_nodes:
      - identifier: plan
        unified_job_template: {type: job_template, name: "{{ _fleet_title }} (plan)", organization: {name: "{{ _fleet_organization }}"}}
        related: {success_nodes: [{identifier: approve}]}
      - identifier: approve
        unified_job_template:
          type: workflow_approval
          name: "{{ _fleet_title }} (approve)"
          description: Read the plan at the end of the plan job's output. It is applied only if it is still current.
          timeout: "{{ _fleet_approval_timeout | int }}"
        related: {success_nodes: [{identifier: apply}]}
      - identifier: apply
        unified_job_template: {type: job_template, name: "{{ _fleet_title }} (apply)", organization: {name: "{{ _fleet_organization }}"}}
  loop: "{{ _fleet_approved }}"
  vars:
    _fleet_entry: "{{ _fleet_content.playbooks[item] }}"
    _fleet_title: "{{ _fleet_name }}: {{ _fleet_entry.name }}"

- name: Make the schedules that scale groups
  awx.awx.schedule:
    name: "{{ _fleet_name }}: Scale {{ [_fleet_answers.fleet_cluster_group | default(''), _fleet_answers.fleet_group] | select | join(' ') }}"
    organization: "{{ _fleet_organization }}"
    unified_job_template: "{{ _fleet_name }}: {{ _fleet_content.playbooks.scale_nodes.name }}"
    rrule: DTSTART:20250101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=1
    extra_data: "{{ _fleet_answers }}"
  loop: "{{ _fleet_scaled }}"
  vars:
    _fleet_answers: "{{ item if item is mapping else {'fleet_group': item | string} }}"
