"""Installs the working tree, and runs commands as a user who has only that copy."""

import os
import shlex
import shutil
import subprocess

from .fleetlab.machine import CHECKOUT

# In a mount namespace where the checkout's copy of the collection is empty.
_HIDE = [f"mount -t tmpfs none {shlex.quote(str(CHECKOUT / name))}" for name in ("playbooks", "plugins", "roles")]
APART = ("unshare", "--mount", "sh", "-c", " && ".join([*_HIDE, 'exec "$@"']), "sh")
FROM_THE_LAB = (
    "PATH",
    "PYTHONWARNINGS",
    "ANSIBLE_INVENTORY",
    "ANSIBLE_SSH_COMMON_ARGS",
    "ANSIBLE_SSH_CONTROL_PATH_DIR",
)


def run(home, *argv, status=0):
    """As a user with that home, whose collections are in the usual place and who has no ansible.cfg."""
    home.mkdir(exist_ok=True)
    environment = {name: os.environ[name] for name in FROM_THE_LAB}
    environment.update(HOME=str(home), LC_ALL="C.UTF-8", ANSIBLE_PIPELINING="true")
    done = subprocess.run(argv, cwd=home, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def install(top):
    """A home for each way to install."""
    repository = top / "repository"
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).rstrip("\0").split("\0"):
        if os.path.lexists(CHECKOUT / name):
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, repository / name, follow_symlinks=False)
    for command in ("init", "add .", "-c user.name=lab -c user.email=lab@example.org commit -m all"):
        run(top, "git", "-C", repository, *command.split())
    run(top, "ansible-galaxy", "collection", "build", repository)
    (tarball,) = top.glob("gpufleet-cluster-*.tar.gz")
    for name, source in (("tarball", tarball), ("git", f"git+file://{repository}")):
        run(top / name, "ansible-galaxy", "collection", "install", "--offline", source)
    shutil.rmtree(repository)
    return {name: top / name for name in ("tarball", "git")}
