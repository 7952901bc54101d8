"""The plugin under Ansible's own commands."""

import json
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from checkout import COLLECTIONS, run
from standins.listings import kubernetes, slurm

REASONS = [
    "{{ 6 * 7 }}",
    "{% if 1 %}x{% endif %}",
    "#jinja2:variable_start_string:'<',variable_end_string:'>' <7>",
    "[1]",
]


@pytest.fixture
def ansible(tmp_path):
    """With no ansible.cfg, so that nothing but the plugin makes a failure fatal."""

    def ansible(command, config, *arguments):
        text = config if isinstance(config, str) else json.dumps({"plugin": "gpufleet.cluster.fleet", **config})
        (tmp_path / "my.fleet.yml").write_text(text)
        environment = {"ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)}
        return run(f"ansible-{command}", "-i", "my.fleet.yml", *arguments, cwd=tmp_path, **environment)

    return ansible


def cached(folder):
    return {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(folder)}


def test_a_clusters_text_stays_text_live_and_from_the_cache(ansible, clusters, tmp_path):
    source = clusters.slurm(*(slurm.node(f"n{n}", state="IDLE+DRAIN", reason=text) for n, text in enumerate(REASONS)))
    config = {
        "sources": [{**source, "vars": {"own": "{{ 2 + 2 }}"}}],
        "compose": {"why": "gpufleet_reason ~ '.'"},
        **cached(tmp_path / "cache"),
    }
    shown = (
        "{% for n in groups.role_worker %}{{ hostvars[n].gpufleet_reason }}|{{ hostvars[n].why }}|{% endfor %}{{ own }}"
    )
    task = {"debug": {"msg": shown}}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "n0", "gather_facts": False, "tasks": [task]}]))
    for _ in range(2):
        done = ansible("playbook", config, "play.yml")
        assert "".join(f"{text}|{text}.|" for text in REASONS) + "4" in done.stdout, done.output
        assert len(slurm.calls(Path(source["prefix"]))) == 5


def test_secrets_stay_in_the_file_and_an_edit_outdates_the_cache(ansible, clusters, tmp_path, monkeypatch):
    clusters.kubernetes(kubernetes.node("k1", "10.2.0.1", labels={"zone": "a-1"}))
    (tmp_path / "password").write_text("open")
    monkeypatch.setenv("SERVER", clusters.servers[0].url)
    vaulted = VaultLib().encrypt(kubernetes.TOKEN, VaultSecret(b"open")).decode()
    on_kubernetes = {"type": "kubernetes", "host": "{{ lookup('env', 'SERVER') }}", "api_key": "VAULTED"}
    config = {
        "plugin": "gpufleet.cluster.fleet",
        "sources": [on_kubernetes, clusters.hyperpod(1)],
        "capabilities": {"roomy": {"memory_gib": 80}},
        "groups": {"free": "gpufleet_state == 'idle' and 'roomy' in gpufleet_capabilities"},
        "keyed_groups": [{"key": "labels.zone", "prefix": "zone"}],
        **cached(tmp_path / "cache"),
    }
    arguments = ("--list", "--export", "--vault-password-file=password")

    def text():
        return json.dumps(config).replace('"VAULTED"', f"!vault {json.dumps(vaulted)}")

    done = ansible("inventory", text(), *arguments, "--output=listed.json", "-vvv")
    assert done.returncode == 0, done.stderr
    (kept,), printed = (tmp_path / "cache").iterdir(), (tmp_path / "listed.json").read_text()
    assert "k1" in kept.read_text()
    assert "hush" not in (done.output + printed + kept.read_text()).lower()
    listed = json.loads(printed)
    assert listed["free"]["hosts"] == listed["zone_a_1"]["hosts"] == ["k1"]
    assert listed["_meta"]["hostvars"]["k1"]["gpufleet_state"] == "idle"

    config["sources"] = [{**on_kubernetes, "cluster": "renamed"}]
    assert json.loads(ansible("inventory", text(), *arguments).stdout)["cluster_renamed"]["hosts"] == ["k1"]


def test_a_failing_source_stops_a_playbook_whatever_else_is_listed(ansible, clusters, tmp_path):
    (tmp_path / "play.yml").write_text("- {hosts: all, gather_facts: false, tasks: [debug: ]}")
    config = {"sources": [clusters.openpai(), clusters.slurm(up=False)]}
    done = ansible("playbook", config, "-i", "other,", "play.yml")
    assert (done.returncode, done.stdout) == (1, "")
    assert "my.fleet.yml: Source 2 (slurm): The Slurm controller does not answer." in done.stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"source": []}, "There is no option source. Did you mean sources?"),
        ({"sources": {"type": "kubernetes", "api_key": "hush"}}, "sources is not a list."),
        ({"sources": [{"type": "kubernetes", "api_key": "hush{{"}]}, "api_key cannot be evaluated."),
    ],
)
def test_a_mistake_in_the_file_fails_the_listing(ansible, config, message):
    done = ansible("inventory", config, "--list")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "hush" not in done.stderr
