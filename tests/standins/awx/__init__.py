"""Stand-ins for AWX 24.6: its API, and the way it hands jobs and syncs to the real ansible-runner."""

import yaml
from checkout import CHECKOUT

FOLDER = CHECKOUT / "playbooks/awx"
CONTENT = yaml.safe_load((FOLDER / "templates.yml").read_text())
CREDENTIAL_TYPES = {kind["name"]: kind for kind in yaml.safe_load((FOLDER / "credential_types.yml").read_text())}
