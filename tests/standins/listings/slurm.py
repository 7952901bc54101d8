"""An installation whose scontrol and squeue print what Slurm 24.11's do, and an ssh that leads to this machine."""

from pathlib import Path

STAMP = "2026-01-05T10:00:00"
BOOTED = "2026-01-05T08:00:00"
_NODE = """\
NodeName={name} Arch=x86_64 CoresPerSocket=48
   CPUAlloc=0 CPUEfctv=192 CPUTot=192 CPULoad=0.04
   AvailableFeatures={features}
   ActiveFeatures={features}
   Gres={gres}
   NodeAddr={address} NodeHostName={name} Version=24.11.5
   OS=Linux 6.8.0-45-generic #45-Ubuntu SMP PREEMPT_DYNAMIC Fri Aug 30 12:02:04 UTC 2024
   RealMemory=2000000 AllocMem=0 FreeMem=1990000 Sockets=2 Boards=1
   State={state} ThreadsPerCore=2 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions={partitions}
   BootTime={booted} SlurmdStartTime=2026-01-05T08:01:00
   LastBusyTime=2026-01-05T09:00:00 ResumeAfterTime=None
   CfgTRES=cpu=192,mem=2000000M,billing=192
   AllocTRES=
   CurrentWatts=0 AveWatts=0
{reason}
"""
_PROGRAM = """\
#!/bin/sh
cd "${0%/*}/.." || exit
PATH=/usr/bin:/bin
echo "${0##*/} $* $SQUEUE_USERS" >> calls
case "${0##*/} $*" in
squeue*) exec cat queue ;;
*ping) exec cat ping ;;
*config) exec cat config ;;
*node) exec cat nodes ;;
*reservation) echo 'No reservations in the system' ;;
*) exit 1 ;;
esac
"""
# As sshd does, it hands the last argument to a shell, whose login script is chatty and sets a filter.
_SSH = """\
#!/bin/sh
printf '%s\\n' "$@" > "${0%/*}/ssh-arguments"
if [ -e "${0%/*}/ssh-refusal" ]; then cat "${0%/*}/ssh-refusal" >&2; exit 255; fi
for command; do :; done
echo 'Welcome | to the cluster'
SQUEUE_USERS=me exec /bin/sh -c "$command"
"""


def node(name, address=None, state="IDLE", reason="", gres="gpu:h100:8(S:0-1)", partitions="gpu", features="(null)"):
    reason = reason and f"   Reason={reason} [root@{STAMP}]\n"
    fields = {"state": state, "reason": reason, "gres": gres, "partitions": partitions, "features": features}
    return _NODE.format(name=name, address=address or name, booted=BOOTED, **fields)


def install(prefix: Path, nodes, cluster="lab", controller="ctl", address="10.0.0.1", jobs=(), up=True):
    """`jobs` are the names of the nodes that run one."""
    for name in ("scontrol", "squeue"):
        _program(prefix / "bin" / name, _PROGRAM)
    config = {"BOOT_TIME": prefix.name, "ClusterName": cluster, "SlurmctldHost[0]": f"{controller}({address})"}
    (prefix / "config").write_text("".join(f"{key:23} = {value}\n" for key, value in config.items()))
    (prefix / "ping").write_text(f"Slurmctld(primary) at {controller} is {'UP' if up else 'DOWN'}\n")
    (prefix / "nodes").write_text("".join(nodes))
    (prefix / "queue").write_text("".join(f"{n}|RUNNING|alice|NONE|{name}|\n" for n, name in enumerate(jobs)))
    (prefix / "calls").write_text("")
    return prefix


def calls(prefix):
    return (prefix / "calls").read_text().splitlines()


def install_ssh(folder):
    _program(folder / "ssh", _SSH)


def _program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
