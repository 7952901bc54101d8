"""Stand-ins for two kubespray releases: playbooks with their variables and faults, that run kubeadm and kubectl."""

from pathlib import Path

_HERE = Path(__file__).parent


def files(release):
    """A checkout's text by relative path."""
    folders = (_HERE / "common", _HERE / f"release-{release}")
    return {
        str(path.relative_to(folder)): path.read_text()
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file()
    }
