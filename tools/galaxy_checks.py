"""Builds the tarball, and checks it as Galaxy and ansible-test do, with no network. `make galaxy` runs it.

With names of checks as arguments, it runs only those.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from docs_markdown import CHECKOUT

COLLECTION = "ansible_collections/gpufleet/cluster"
SHIPPED = {
    *("CHANGELOG.md", "COPYING", "FILES.json", "MANIFEST.json", "README.md", "requirements.txt"),
    *("docs", "examples", "meta", "playbooks", "plugins", "roles"),
}
# For each of its other tests, ansible-test downloads pip and a tool. The GitHub workflow runs those.
# action-plugin-docs is left out, as internal actions have no module. tests/unit/test_collection.py names them.
OFFLINE_SANITY_TESTS = (
    *("compile", "empty-init", "ignores", "line-endings", "no-assert", "no-get-exception"),
    *("no-illegal-filenames", "no-smart-quotes", "replace-urlopen", "shebang", "symlinks", "use-argspec-type-path"),
    "use-compat-six",
)
# Two of those others are scripts that need nothing but voluptuous, so they run here without ansible-test.
SANITY_SCRIPTS = Path(str(files("ansible_test"))) / "_util/controller/sanity"


class CheckError(Exception):
    pass


class Build:
    """The tarball, unpacked as the only collection that the tools can see."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.root = scratch / COLLECTION
        self.root.mkdir(parents=True)
        self.run("ansible-galaxy", "collection", "build", CHECKOUT, "--output-path", scratch)
        (self.tarball,) = scratch.glob("*.tar.gz")
        self.version = self.tarball.name.removesuffix(".tar.gz").split("-", 2)[2]
        self.run("tar", "--extract", "--file", self.tarball)

    def run(
        self, *argv: str | Path, cwd: Path | None = None, stdin: str = "", env: dict[str, str] | None = None
    ) -> str:
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "HOME": str(self.scratch),
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_COLLECTIONS_PATH": str(self.scratch),
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
            **(env or {}),
        }
        done = subprocess.run(argv, cwd=cwd or self.root, env=environment, input=stdin, capture_output=True, text=True)
        if done.returncode:
            raise CheckError(done.stdout + done.stderr)
        return done.stdout


def contents(build: Build) -> list[str]:
    with tarfile.open(build.tarball) as tarball:
        members = tarball.getmembers()
    top = {member.name.partition("/")[0] for member in members}
    return [
        *(f"{name} is in the tarball. Add it to build_ignore in galaxy.yml." for name in sorted(top - SHIPPED)),
        *(f"{name} is not in the tarball." for name in sorted(SHIPPED - top)),
        *(f"{member.name} is a link." for member in members if member.issym()),
    ]


def importer(build: Build) -> list[str]:
    """A warning fails too. Its ansible-lint is off, since `make lint` runs that profile with more rules."""
    settings = {"GALAXY_IMPORTER_RUN_ANSIBLE_LINT": "false", "GALAXY_IMPORTER_LOG_LEVEL_MAIN": "WARNING"}
    argv = (sys.executable, "-m", "galaxy_importer.main", build.tarball)
    return build.run(*argv, cwd=build.scratch, env=settings).splitlines()


def docs(build: Build) -> list[str]:
    options = ("--plugin-docs", "--validate-collection-refs=self")
    return build.run("antsibull-docs", "lint-collection-docs", *options, ".").splitlines()


def sanity(build: Build) -> list[str]:
    python = "--python={}.{}".format(*sys.version_info)
    build.run("ansible-test", "sanity", "--local", python, *(f"--test={name}" for name in OFFLINE_SANITY_TESTS))
    return []


def validate_modules(build: Build) -> list[str]:
    folder = SANITY_SCRIPTS / "validate-modules"
    argv = (sys.executable, folder / "validate.py", "--arg-spec")
    collection = ("--collection", COLLECTION, "--collection-version", build.version)
    env = {"PYTHONPATH": str(folder)}
    findings = []
    # ansible-test leaves filters out too. The docs check reads them.
    for name in ("modules", "callback", "inventory", "lookup"):
        kind = name.removesuffix("s")
        paths = sorted(path.relative_to(build.root) for path in build.root.glob(f"plugins/{name}/*.py"))
        findings += build.run(*argv, *collection, f"--plugin-type={kind}", *paths, env=env).splitlines()
    return findings


def runtime_metadata(build: Build) -> list[str]:
    script = SANITY_SCRIPTS / "code-smell/runtime-metadata.py"
    return build.run(sys.executable, script, stdin="meta/runtime.yml").splitlines()


CHECKS: dict[str, Callable[[Build], list[str]]] = {
    check.__name__.replace("_", "-"): check
    for check in (contents, importer, docs, sanity, validate_modules, runtime_metadata)
}


def main(names: list[str]) -> str | None:
    if unknown := set(names) - set(CHECKS):
        return f"There is no check {min(unknown)}. The checks are {', '.join(CHECKS)}."
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        try:
            build = Build(Path(scratch))
        except CheckError as error:
            return f"The build failed.\n{error}"
        for name in names or CHECKS:
            try:
                findings = CHECKS[name](build)
            except CheckError as error:
                findings = [str(error)]
            print(f"{name}: {'FAILED' if findings else 'passed'}", *findings, sep="\n", flush=True)
            if findings:
                failed.append(name)
    return f"Failed: {', '.join(failed)}." if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
