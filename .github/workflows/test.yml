---
name: Test
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    # Weekly too, since the newest ansible-core changes without a commit here.
    - cron: "17 4 * * 1"
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    # Ubuntu has Chromium only as a snap.
    container: debian:bookworm
    timeout-minutes: 30
    env:
      LANG: C.UTF-8
    steps:
      - run: apt-get update && apt-get install --yes git make openssh-client procps python3-venv
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory '*'
      - run: make lint galaxy unit browser awx

  sanity:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        core: ["ansible-core~=2.19.0", ansible-core]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install '${{ matrix.core }}'
      # ansible-test refuses the checkout's links, and users get the tarball.
      - name: Install the tarball
        run: |
          ansible-galaxy collection build --output-path "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          ansible-galaxy collection install --offline --collections-path . ./*.tar.gz
      # Internal actions have no module to document them.
      - run: ansible-test sanity --docker --color --skip-test action-plugin-docs
        working-directory: ${{ runner.temp }}/ansible_collections/gpufleet/cluster

  list-scenarios:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v5
      - id: list
        run: |
          names=$(jq --null-input --compact-output '$ARGS.positional | map(split("/")[2])' --args tests/molecule/*/molecule.yml)
          echo "names=$names" >>"$GITHUB_OUTPUT"

  scenario:
    needs: list-scenarios
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        name: ${{ fromJSON(needs.list-scenarios.outputs.names) }}
    steps:
      - uses: actions/checkout@v5
      - run: make scenario NAME="$NAME"
        env:
          NAME: ${{ matrix.name }}

  faults:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        profile: [slurm-static, slurm24, slurm-site, slurm26, kubernetes, openpai, hyperpod, conductor]
    steps:
      - uses: actions/checkout@v5
      - run: make faults PROFILES=${{ matrix.profile }} SEED="$GITHUB_RUN_NUMBER"

  core:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        core: [oldest, newest]
    steps:
      - uses: actions/checkout@v5
      - run: make setup
      - run: tests/with-core ${{ matrix.core }} unit scenario NAME=slurm
