---
- name: Make the credential types
  awx.awx.credential_type:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    kind: cloud
    inputs: "{{ item.inputs }}"
    injectors: "{{ item.injectors }}"
  loop: "{{ _credential_types }}"
  loop_control:
    label: "{{ item.name }}"

- name: Make the execution environment
  awx.awx.execution_environment:
    name: "{{ _name }}"
    organization: "{{ _organization }}"
    image: "{{ gpufleet_awx_image }}"

- name: Make the project, and wait for AWX to find its playbooks
  awx.awx.project:
    name: "{{ _name }}"
    organization: "{{ _organization }}"
    scm_type: git
    scm_url: "{{ gpufleet_awx_project_url }}"
    scm_branch: "{{ gpufleet_awx_project_branch | default(omit, true) }}"
    credential: "{{ gpufleet_awx_project_credential | default(omit, true) }}"
    default_environment: "{{ _name }}"
    update_project: true

- name: Make the inventory
  awx.awx.inventory:
    name: "{{ _name }}"
    organization: "{{ _organization }}"

- name: Make the inventory's source
  awx.awx.inventory_source:
    name: "{{ _name }}"
    organization: "{{ _organization }}"
    inventory: "{{ _name }}"
    source_project: "{{ _name }}"
    source_path: "{{ gpufleet_awx_inventory_file }}"
    credential: "{{ gpufleet_awx_inventory_credential | default(omit, true) }}"
    execution_environment: "{{ _name }}"
    source: "{{ _content.inventory_source.source }}"
    source_vars: "{{ _content.inventory_source.source_vars }}"
    overwrite: "{{ _content.inventory_source.overwrite }}"
    overwrite_vars: "{{ _content.inventory_source.overwrite_vars }}"
    update_on_launch: "{{ _content.inventory_source.update_on_launch }}"
  when: gpufleet_awx_inventory_file | default('', true) | length > 0

- name: Make the job templates
  awx.awx.job_template:
    name: "{{ title }}"
    organization: "{{ _organization }}"
    description: "{{ entry.description }}"
    project: "{{ _name }}"
    playbook: playbooks/{{ item[0] }}.yml
    inventory: "{{ _name }}"
    credentials: "{{ gpufleet_awx_credentials | default(omit) }}"
    job_type: "{{ kind.job_type }}"
    diff_mode: true
    extra_vars: "{{ kind.extra_vars }}"
    allow_simultaneous: "{{ entry.simultaneous }}"
    survey_enabled: "{{ kind.survey_enabled }}"
    survey_spec: "{{ survey if kind.survey_enabled else omit }}"
  loop: "{{ _playbooks | product(['direct']) | list + _approved | product(['plan', 'apply']) | list }}"
  loop_control:
    label: "{{ title }}"
  vars:
    entry: "{{ _content.playbooks[item[0]] }}"
    kind: "{{ _content.kinds[item[1]] }}"
    title: "{{ _name }}: {{ entry.name }}{{ '' if item[1] == 'direct' else ' (' ~ item[1] ~ ')' }}"
    survey: &survey
      name: "{{ entry.name }}"
      description: "{{ entry.description }}"
      spec: "{{ entry.survey }}"

- name: Make the workflows
  awx.awx.workflow_job_template:
    name: "{{ title }} (with approval)"
    organization: "{{ _organization }}"
    description: "{{ entry.description }}"
    allow_simultaneous: "{{ entry.simultaneous }}"
    # A workflow's variables override its jobs' own, so a launcher could blank fleet_plan.
    ask_variables_on_launch: false
    survey_enabled: true
    survey_spec: *survey
    workflow_nodes:
      - identifier: plan
        unified_job_template: {type: job_template, name: "{{ title }} (plan)", organization: {name: "{{ _organization }}"}}
        related: {success_nodes: [{identifier: approve}]}
      - identifier: approve
        unified_job_template:
          type: workflow_approval
          name: "{{ title }} (approve)"
          description: Read the plan at the end of the plan job's output. It is applied only if it is still current.
          timeout: "{{ _approval_timeout | int }}"
        related: {success_nodes: [{identifier: apply}]}
      - identifier: apply
        unified_job_template: {type: job_template, name: "{{ title }} (apply)", organization: {name: "{{ _organization }}"}}
  loop: "{{ _approved }}"
  vars:
    entry: "{{ _content.playbooks[item] }}"
    title: "{{ _name }}: {{ entry.name }}"

- name: Make the schedules that scale groups
  awx.awx.schedule:
    name: "{{ _name }}: Scale {{ [answers.fleet_cluster_group | default(''), answers.fleet_group] | select | join(' ') }}"
    organization: "{{ _organization }}"
    unified_job_template: "{{ _name }}: {{ _content.playbooks.scale_nodes.name }}"
    rrule: DTSTART:20250101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=1
    extra_data: "{{ answers }}"
  loop: "{{ _scaled }}"
  vars:
    answers: "{{ item if item is mapping else {'fleet_group': item | string} }}"
