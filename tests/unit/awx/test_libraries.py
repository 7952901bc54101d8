"""requirements.txt, from which the execution environment is built, against what the plugins import."""

from importlib.metadata import packages_distributions

from checkout import CHECKOUT
from ee import libraries
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

BROUGHT_BY = {
    "botocore": "boto3",
    "jinja2": "ansible-core",
    "keystoneauth1": "openstacksdk",
    "urllib3": "kubernetes",
    "yaml": "ansible-core",
}


def test_the_requirements_are_the_libraries_that_the_plugins_import():
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    required = {canonicalize_name(Requirement(line).name) for line in lines if line and not line.startswith("#")}
    installed = packages_distributions()
    needed = {BROUGHT_BY.get(name) or installed.get(name, [name])[0] for name in libraries.imported()}
    assert {canonicalize_name(name) for name in needed} - {"ansible-core"} == required
