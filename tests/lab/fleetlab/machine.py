"""Where the lab keeps its files on this machine, and how it runs the machine's programs."""

import fcntl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
CACHE = Path("/var/cache/gpufleet-lab")
STATE = Path("/var/lib/gpufleet-lab")
PROFILE_FILE = STATE / "profile"


class LabError(Exception):
    pass


def run(*argv, stdin=None):
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(words, input=stdin or "", capture_output=True, text=True)
    except FileNotFoundError:
        raise LabError(f"{words[0]} is not installed. Run `make lab-packages`.") from None
    if done.returncode:
        raise LabError(f"`{' '.join(words)}` failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


@contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"Waited {seconds} s for {what}.")
        time.sleep(0.2)
    return value
