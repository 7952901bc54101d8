---
# Options of awx.awx.credential_type, for what AWX's own types lack. The Jinja here is for AWX to evaluate.
- name: gpufleet SSH host keys
  description: Makes jobs verify host keys, which AWX turns off. Use it beside a Machine credential.
  inputs:
    fields:
      - &known_hosts
        id: known_hosts
        label: Known hosts
        help_text: Lines of a known_hosts file. One @cert-authority line can stand for a whole cluster.
        type: string
        multiline: true
    required: [known_hosts]
  injectors:
    file:
      template: "{{ known_hosts }}"
    extra_vars:
      # ssh takes an option's first value, and these come first. The first three are Ansible's default.
      ansible_ssh_args: >-
        -C -o ControlMaster=auto -o ControlPersist=60s
        -o StrictHostKeyChecking=yes -o UserKnownHostsFile={{ tower.filename }}

- name: gpufleet kubeconfig
  description: A kubeconfig, for a Kubernetes API that the job calls itself.
  inputs:
    fields:
      - &kubeconfig
        id: kubeconfig
        label: Kubeconfig
        help_text: With its certificates embedded, as from kubectl config view --minify --flatten.
        type: string
        multiline: true
        secret: true
    required: [kubeconfig]
  injectors:
    file:
      template: "{{ kubeconfig }}"
    env:
      KUBECONFIG: "{{ tower.filename }}"

- name: gpufleet Conductor
  description: A login to the REST API of IBM Spectrum Conductor.
  inputs:
    fields:
      - {id: url, label: URL, type: string}
      - {id: username, label: User, type: string}
      - {id: password, label: Password, type: string, secret: true}
      - id: ca
        label: CA certificate
        help_text: In PEM format. By default the system's certificates are trusted.
        type: string
        multiline: true
    required: [url, username, password]
  injectors:
    file:
      template: "{{ ca }}"
    env:
      CONDUCTOR_URL: "{{ url }}"
      CONDUCTOR_USERNAME: "{{ username }}"
      CONDUCTOR_PASSWORD: "{{ password }}"
      CONDUCTOR_CA_PATH: "{{ tower.filename if ca else '' }}"

- name: gpufleet inventory
  description: All that a sync needs, since it takes one credential and gets no Machine key. Fill in what your sources use.
  inputs:
    fields:
      - id: ssh_key
        label: SSH private key
        help_text: For Slurm. It must have no passphrase.
        type: string
        format: ssh_private_key
        multiline: true
        secret: true
      - *known_hosts
      - *kubeconfig
      - {id: aws_access_key, label: AWS access key, type: string}
      - {id: aws_secret_key, label: AWS secret key, type: string, secret: true}
  injectors:
    file:
      template.ssh_key: "{{ ssh_key }}"
      template.known_hosts: "{{ known_hosts }}"
      template.kubeconfig: "{{ kubeconfig }}"
    env:
      GPUFLEET_SSH_ARGS: -i {{ tower.filename.ssh_key }} -o UserKnownHostsFile={{ tower.filename.known_hosts }}
      KUBECONFIG: "{{ tower.filename.kubeconfig if kubeconfig else '' }}"
      AWS_ACCESS_KEY_ID: "{{ aws_access_key }}"
      AWS_SECRET_ACCESS_KEY: "{{ aws_secret_key }}"

- name: gpufleet notifications
  description: Where the workflows send their messages. It sets fleet_notify.
  inputs:
    fields:
      - id: urls
        label: Apprise URLs
        help_text: One on each line.
        type: string
        multiline: true
        secret: true
    required: [urls]
  injectors:
    extra_vars:
      fleet_notify: "{{ urls }}"
