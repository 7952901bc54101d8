"""A layer on the bookworm tree: Kubernetes, its container runtimes, and two images."""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import mpi, rootfs
from .machine import CHECKOUT, LabError, run

VERSION = "1.34.3"
BUSYBOX = "busybox:lab"
# Debian's Python, under the name of the product's default smoke image.
PYTHON = "python:3.12-slim"
IMAGE_FOLDER = "/usr/share/lab-images"

_PACKAGES = (
    *("containerd", "runc", "containernetworking-plugins", "etcd-server", "busybox-static", "python3-grpcio"),
    *("docker.io", "ansible-core", "python3-kubernetes"),
)
_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet")
_MODULES = "usr/lib/python3/dist-packages"


class KubernetesTree(rootfs.Tree):
    name = "kubernetes"
    base = rootfs.Debian("bookworm")
    recipe = Path(__file__).read_text()

    @property
    def layers(self):
        return [self.path, *mpi.MpiTree().layers]

    def ensure(self):
        mpi.MpiTree().ensure()
        super().ensure()

    def build(self, folder):
        folder.mkdir()
        with tempfile.TemporaryDirectory(dir=folder) as scratch, ThreadPoolExecutor() as pool:
            programs = pool.submit(_fetch_kubernetes, Path(scratch, "conda"))
            self._unpack_packages(folder)
            for name in _PROGRAMS:
                (programs.result() / name).rename(folder / "usr/bin" / name)
            images = pool.submit(self._build_images, Path(scratch, "image"), folder)
            self._compile_modules(folder)
            images.result()

    def _unpack_packages(self, folder):
        with self.base.unpacked(_PACKAGES, folder) as files:
            (files / "usr").rename(folder / "usr")
            for merged in ("bin", "lib"):  # As folders, they would hide the base's links into /usr.
                shutil.copytree(files / merged, folder / "usr" / merged, symlinks=True, dirs_exist_ok=True)

    def _compile_modules(self, folder):
        """Or each import by a user other than root would."""
        wanted = " ".join(f"/{_MODULES}/{name}" for name in ("ansible", "grpc", "jinja2", "kubernetes", "yaml"))
        script = f'mount --bind "$1/{_MODULES}" "$2/{_MODULES}" && chroot "$2" python3 -Bm compileall -q {wanted}'
        run("unshare", "--mount", "sh", "-c", script, "sh", folder, self.base.path)

    def _build_images(self, root, folder):
        archives = folder / IMAGE_FOLDER.lstrip("/")
        archives.mkdir()
        for name in ("bin", "tmp"):
            (root / name).mkdir(parents=True)
        shutil.copy(folder / "usr/bin/busybox", root / "bin")
        run("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
        _write_image(root, BUSYBOX, archives / "busybox.tar")

        base = self.base.path
        (library,) = base.glob("usr/lib/python3.*")
        unused = shutil.ignore_patterns("config-*", "test", "lib2to3", "pydoc_data", "sitecustomize.py")
        shutil.copytree(library, root / library.relative_to(base), ignore=unused)
        (ctypes,) = library.glob("lib-dynload/_ctypes.*")
        linked = run("chroot", base, "ldd", "/usr/bin/python3", f"/{ctypes.relative_to(base)}")
        for path in {"/usr/bin/python3", *re.findall(r"(/\S+) \(0x", linked)}:
            target = root / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"{base}{run('chroot', base, 'realpath', path).strip()}", target)
        _write_image(root, PYTHON, archives / "python.tar")


def _fetch_kubernetes(prefix):
    python = CHECKOUT / ".venv/bin/python"
    if not python.exists():
        raise LabError("Fetching Kubernetes needs .venv. Run `make setup`.")
    specs = (f"kubernetes-{part}=={VERSION}" for part in ("server", "node", "client"))
    run(python, CHECKOUT / "tests/lab/conda-install", prefix, *specs)
    return prefix / "bin"


def _write_image(root, tag, archive):
    """As `docker save` would. With no command it sleeps, so it serves as a pod's sandbox too."""
    with tempfile.TemporaryDirectory() as scratch:
        layer = Path(shutil.make_archive(f"{scratch}/layer", "tar", root))
        config = {
            "architecture": run("dpkg", "--print-architecture").strip(),
            "os": "linux",
            "config": {"Env": ["PATH=/usr/bin:/bin"], "Cmd": ["sleep", "infinity"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.read_bytes()).hexdigest()}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": [layer.name]}]
        Path(scratch, "config.json").write_text(json.dumps(config))
        Path(scratch, "manifest.json").write_text(json.dumps(manifest))
        with tarfile.open(archive, "w") as tar:
            for path in Path(scratch).iterdir():
                tar.add(path, path.name)
