"""Builds the execution environment with buildah, on a Debian base that needs no registry."""

import ast
import configparser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
BASE, IMAGE = "localhost/debian-base:latest", "localhost/gpufleet-ee"
PIP_SETTINGS = ("index-url", "extra-index-url", "trusted-host", "proxy", "cert", "timeout", "default-timeout")


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def on_debian(path):
    """The shipped definition, with only what another base forces."""
    definition = yaml.safe_load(path.read_text())
    definition["images"]["base_image"]["name"] = BASE
    dependencies = definition["dependencies"]
    dependencies["python"] = str(path.parent / dependencies["python"])
    # Debian has pip as a package, and no ensurepip for its own Python.
    dependencies["python_interpreter"] = {"package_system": "python3-pip", "python_path": "/usr/bin/python3"}
    definition.setdefault("options", {}).update(package_manager_path="/usr/bin/apt-get", skip_pip_install=True)
    return yaml.safe_dump(definition)


def pip_volumes(folder):
    """This machine's way to its index. Mounted, so that the image keeps none of it."""
    lines = run(sys.executable, "-m", "pip", "config", "list").splitlines()
    known = {key: ast.literal_eval(value) for key, _, value in (line.partition("=") for line in lines)}
    settings = {
        name: known[f"{section}.{name}"]
        for section in ("global", "install", ":env:")
        for name in PIP_SETTINGS
        if f"{section}.{name}" in known
    }
    # The build cannot see this machine's folders.
    for name in {"index-url", "extra-index-url"} & settings.keys():
        if urls := [url for url in settings.pop(name).split() if url.startswith("http")]:
            settings[name] = " ".join(urls)
    volumes = [f"--volume={folder}/pip.conf:/etc/pip.conf:ro"]
    if "cert" in settings:
        volumes.append(f"--volume={shutil.copy(settings['cert'], folder / 'pip.pem')}:/etc/pip.pem:ro")
        settings["cert"] = "/etc/pip.pem"
    config = configparser.RawConfigParser()
    config["global"] = settings
    with (folder / "pip.conf").open("w") as file:
        config.write(file)
    return volumes


class Image:
    def __init__(self, folder):
        self.folder = folder

    def buildah(self, *arguments):
        # With chroot and vfs, buildah makes no interface or cgroup, and leaves nothing mounted.
        storage = (f"--root={self.folder}/storage", f"--runroot={self.folder}/run", "--storage-driver=vfs")
        environment = {**os.environ, "BUILDAH_ISOLATION": "chroot", "TMPDIR": str(self.folder)}
        return run("buildah", *storage, *arguments, env=environment).strip()

    def build_base(self):
        tree = self.folder / "debian.tar"
        run(
            *("unshare", "--mount", "mmdebstrap", "--variant=apt", "--include=ca-certificates"),
            # dnf fetches its lists by itself, so ansible-builder has no step for that.
            "--skip=cleanup/apt/lists",
            # Or pip would bring a compiler, which the shipped base lacks.
            '--aptopt=APT::Install-Recommends "false"',
            *("--keyring=/usr/share/keyrings/debian-archive-keyring.gpg", "bookworm", tree),
        )
        container = self.buildah("from", "scratch")
        self.buildah("add", container, tree, "/")
        self.buildah("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self.buildah("commit", "--rm", container, BASE)

    def build(self):
        context, definition = self.folder / "context", self.folder / "execution-environment.yml"
        definition.write_text(on_debian(CHECKOUT / "playbooks/awx/execution-environment.yml"))
        run(BIN / "ansible-builder", "create", "-f", definition, "-c", context, "--output-filename=Containerfile")
        self.buildah("build", "--pull-never", f"--tag={IMAGE}", *pip_volumes(self.folder), context)

    def start(self):
        self.container = self.buildah("from", "--pull-never", IMAGE)
        self.config = json.loads(self.buildah("inspect", "--type=image", IMAGE))["OCIv1"]["config"]

    def run(self, runner, *command, **environment):
        """As the image's user and through its entry point, with the folder `runner` where AWX puts a job's."""
        for path in (runner, *runner.rglob("*")):
            os.lchown(path, int(self.config["User"]), 0)
        options = [f"--volume={runner}:/runner", *(f"--env={name}={value}" for name, value in environment.items())]
        return self.buildah("run", *options, self.container, "--", *self.config["Entrypoint"], *command)
