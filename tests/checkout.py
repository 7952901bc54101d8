"""This checkout, and Ansible's commands as a user runs them on it."""

import json
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
COLLECTIONS = CHECKOUT / "playbooks/collections"


def program(name):
    return Path(sys.executable).with_name(name)


def run(name, *arguments, cwd=CHECKOUT, home=None, **environment):
    """With a `home`, it inherits no environment. The result's `output` has both streams."""
    usual = {"PATH": "/usr/bin:/bin", "HOME": str(home)} if home else os.environ
    done = subprocess.run(
        [program(name), *arguments],
        cwd=cwd,
        env={**usual, "LC_ALL": "C.UTF-8", **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    done.output = done.stdout + done.stderr
    return done


def local_play(folder, tasks, **keywords):
    """Writes a playbook for localhost, and returns its path."""
    path = folder / "play.yml"
    path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **keywords}]))
    return path


def saving(names, path):
    """A task that writes the registered results of those names as JSON."""
    everything = "{{ {" + ", ".join(f"'{name}': {name}" for name in names) + "} | to_json }}"
    return {"copy": {"content": everything, "dest": str(path)}, "diff": False}
