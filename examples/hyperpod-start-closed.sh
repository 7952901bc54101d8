#!/bin/sh
# For a HyperPod worker's lifecycle script, just before slurmd starts: keeps jobs off the node until add_nodes has
# proven it. Usage: hyperpod-start-closed.sh CONTROLLER_ADDRESS
set -eu
export SLURM_CONF_SERVER="$1" PATH="/opt/slurm/bin:$PATH"
node=$(hostname -s)

# A replacement has its predecessor's name and reason, and HyperPod's recovery must not be disturbed.
if scontrol show node "$node" | grep -Eq 'State=[^ ]*(DRAIN|FAIL)|Reason=Action:'; then
    exit 0
fi
scontrol update NodeName="$node" State=DRAIN Reason="gpufleet/1 joining: lifecycle script"
