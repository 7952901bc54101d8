"""Reading the queue, from what real controllers printed. Each recording has the sbatch options of its jobs.

g1 and g2 have 8 GPUs and 30 usable threads, two to a core; c1 to c3 have 8 CPUs; d1 is drained. Memory is 100 MiB a CPU
by default. One job holds g1 exclusively, one has most of g2, and three tasks of an array fill c1 to c3.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import PARTS, Shape
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import constraints, demand, gres
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.client import Slurm
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import epoch
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.shapes import labels
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm import standby

MARK = re.compile(r"\|[0-9a-f]{8}\|")


class Recording(Slurm):
    """Answers only the commands that were recorded. There, `;` stands for the mark between squeue's fields."""

    def __init__(self, version):
        super().__init__()
        recorded = json.loads((Path(__file__).parent / "recorded" / f"{version}.json").read_text())
        self.numbers = {options: number for number, options in reversed(recorded["sbatch"].items())}
        self.printed = {command: "\n".join(lines) for command, lines in recorded["printed"].items()}
        self.commands = []

    def run(self, name, *arguments, check=True):
        command = " ".join([name, *arguments])
        self.commands.append(command)
        text = self.printed[MARK.sub(";", command)]
        if self.environment.get("SLURM_BITSTR_LEN") != "0":
            text = re.sub(r"(\d+_\[[^;]{27})[^;]*", r"\1", text)
        if mark := MARK.search(command):
            text = text.replace(";", mark[0])
        return subprocess.CompletedProcess(command, 0, text, "")

    def edit(self, pattern, replacement):
        before = self.printed
        self.printed = {key: re.sub(pattern, replacement, text, flags=re.MULTILINE) for key, text in before.items()}
        assert self.printed != before

    def read(self):
        return demand.read(self, self.config(), self.partitions(), self.nodes_in_detail())

    def work(self, options):
        return [work for work in self.read().work if work.name == f"job {self.numbers[options]} (root)"]


@pytest.fixture(params=["22.05", "24.11"])
def slurm(request):
    return Recording(request.param)


def keys(work):
    return [[expression["key"] for expression in term["matchExpressions"]] for term in work.terms]


@pytest.mark.parametrize(
    ("options", "parts", "apart", "cpus", "memory", "generic"),
    [
        ("--gres=gpu:4", 1, "", 2, 100, {"gpu": 4}),
        ("--gres=gpu:h100:2,nic:1 -c 4 --mem=10G", 1, "", 4, 10240, {"gpu": 2, "gpu:h100": 2, "nic": 1}),
        ("--gpus=16", 16, "", 0.125, 12, {"gpu": 1}),
        ("--gpus=16 -N2", 2, PARTS, 2, 100, {"gpu": 8}),
        ("-N2 --gpus-per-node=8 --ntasks-per-node=8 -c 2", 2, PARTS, 16, 1600, {"gpu": 8}),
        ("-n 4 --gpus-per-task=2 -c 3", 1, "", 12, 1200, {"gpu": 8}),
        ("-n 8 --gpus-per-task=2", 8, "", 1, 100, {"gpu": 2}),
        ("--gpus-per-socket=3 --sockets-per-node=2", 1, "", 2, 100, {"gpu": 6}),
        ("-n 40", 40, "", 1, 100, {}),
        ("-n 40 -N2", 2, PARTS, 20, 2000, {}),
        ("-n 40 --mem=50G", 40, "", 1, 2560, {}),
        ("-n 16 --ntasks-per-node=8", 2, PARTS, 8, 800, {}),
        ("-n 8 --mem=1500M", 1, "", 8, 1500, {}),
        ("-c 4 --mem-per-cpu=2G", 1, "", 4, 8192, {}),
        ("-c 5 --hint=nomultithread", 1, "", 10, 1000, {}),
        ("--gres=gpu:2 --mem-per-gpu=5G --cpus-per-gpu=3", 1, "", 6, 10240, {"gpu": 2}),
        ("-p defs --gres=gpu:2", 1, "", 8, 6000, {"gpu": 2}),
        ("-p defs --gres=gpu:2 --mem=7G", 1, "", 8, 7168, {"gpu": 2}),
        ("-p drained", 1, "", 1, 2000, {}),
        ("--gres=gpu:a\tb|c\nd:0 -c 7", 1, "", 8, 700, {}),
    ],
)
def test_a_job_is_divided_into_parts(slurm, options, parts, apart, cpus, memory, generic):
    (work,) = slurm.work(options)
    assert (work.parts, work.apart, work.count, work.exclusive) == (parts, apart, 1, False)
    assert work.resources == {"cpu": cpus * 1000, "memory": memory, **generic}


@pytest.mark.parametrize("options", ["--exclusive", "-p whole", "--mem=0 -c 4"])
def test_a_job_may_need_its_nodes_to_itself(slurm, options):
    assert slurm.work(options)[0].exclusive


def test_select_linear_gives_whole_nodes(slurm):
    slurm.edit("select/cons_tres", "select/linear")
    assert {work.exclusive for work in slurm.read().work} == {True}


def test_26_05_tells_of_exclusive_jobs_in_a_field_of_its_own():
    slurm = Recording("24.11")
    slurm.printed = {key.replace("OverSubscribe", "Exclusive"): text for key, text in slurm.printed.items()}
    for old, new in ((r"= 24\.11", "= 26.05"), (";NO;", ";NODE;"), (";OK;", ";NO;")):
        slurm.edit(old, new)
    assert [slurm.work(options)[0].exclusive for options in ("--exclusive", "-n 40")] == [True, False]


def test_memory_counts_only_where_slurm_schedules_by_it(slurm):
    slurm.edit("CR_CORE_MEMORY", "CR_CPU")
    assert slurm.work("--gres=gpu:4")[0].resources == {"cpu": 1000, "gpu": 4}
    assert [keys(work) for work in slurm.read().work if work.exclusive] == [[["partition:gpu"]], [["partition:whole"]]]


def test_arrays_count_their_tasks_up_to_the_throttle(slurm):
    (long_list,) = (options for options in slurm.numbers if "%4" in options)
    counts = [slurm.work(options)[0].count for options in ("-a 1-100:3 -c 18", "-p cpu -a 1-20%5 -c 8", long_list)]
    assert counts == [34, 2, 4]


def test_a_job_goes_only_where_it_may(slurm):
    assert keys(*slurm.work("-p gpu,cpu,off -c 6")) == [["partition:cpu"], ["partition:gpu"]]
    assert keys(*slurm.work("-C (ib&big)|small -c 4")) == [
        ["partition:gpu", "feature:big", "feature:ib"],
        ["partition:gpu", "feature:small"],
    ]
    (term,) = slurm.work("-x g1,c[1-2] -c 4")[0].terms
    assert term["matchFields"] == [{"key": "metadata.name", "operator": "NotIn", "values": ["c1", "c2", "g1"]}]


@pytest.mark.parametrize(
    ("constraint", "choices"),
    [
        ("a|b&c", [["a", "c"], ["b", "c"]]),
        ("a&[b|c]", [["a", "b"], ["a", "c"]]),
        ("a,b", [["a", "b"]]),
        ("[a*1&b*2]", []),
        ("&".join(f"(a{number}|b{number})" for number in range(40)), []),
    ],
)
def test_constraints_are_read_from_left_to_right(constraint, choices):
    assert constraints.choices(constraint) == choices


def test_jobs_that_nodes_would_not_help_are_only_counted(slurm):
    assert slurm.read().held_back == {
        "held": 3,
        "dependent": 1,
        "not due yet": 1,
        "throttled": 38,
        "waiting for a licence": 1,
        "in a partition that is down": 1,
        "outside a partition's limits": 2,
        "tied to named nodes": 1,
        "not understood": 1,
    }


@pytest.mark.parametrize(
    ("reason", "why"),
    [
        ("QOSMaxGRESPerUser", "over a quota"),
        ("AssocGrpGRES", "over a quota"),
        ("ReqNodeNotAvail, Reserved for maintenance", "waiting for a reservation"),
        ("Something\nnew", "waiting for something else"),
    ],
)
def test_one_stuck_component_holds_a_heterogeneous_job_back(slurm, reason, why):
    options = "-c 4 --gres=gpu:2 : -p cpu -c 2"
    assert [keys(work) for work in slurm.work(options)] == [[["partition:gpu"]], [["partition:cpu"]]]
    slurm.edit(rf"(;{slurm.numbers[options]}\+1;.*;)[^;]+;$", rf"\1{reason};")
    assert (slurm.work(options), slurm.read().held_back[why]) == ([], 2)


def test_a_free_licence_lets_its_job_count(slurm):
    slurm.edit("Used=1 Free=0", "Used=0 Free=1")
    assert slurm.work("-L lic -c 4")


def test_a_job_too_large_for_its_partition_is_demand():
    slurm = Recording("22.05")
    assert [slurm.work(options)[0].parts for options in ("-N3", "-n 100", "-p empty")] == [3, 100, 1]


def test_alike_jobs_are_one_kind_and_take_no_more_commands(slurm):
    slurm.read()
    commands, number = len(slurm.commands), slurm.numbers["--gres=gpu:4"]
    slurm.edit(rf"^{number};{number};(.*)", lambda row: "\n".join(f"{n};{n};{row[1]}" for n in range(1000, 1500)))
    assert [work.count for work in slurm.read().work if work.name == "job 1000 (root)"] == [500]
    assert len(slurm.commands) == 2 * commands


def test_only_the_front_of_the_queue_is_described(slurm, monkeypatch):
    number = slurm.numbers["-n 40"]
    slurm.edit(rf"^({number};{number};root;)\d+", r"\g<1>4294967000")
    everything = slurm.read().work
    monkeypatch.setattr(demand, "MOST_KINDS", 2)
    found = slurm.read()
    assert [work.name for work in found.work] == [f"job {number} (root)", "job 3 (root)"]
    assert found.held_back["far back in the queue"] == sum(work.count for work in everything[2:])


def test_nodes_offer_what_jobs_may_use(slurm):
    slurm.edit("Partitions=gpu,whole,narrow,off,defs", "Partitions=gpu,gpufleet_proving_x")
    found = slurm.read()
    assert found.shapes["g1"] == Shape(
        {"cpu": 30000, "memory": 63000, "gpu": 8, "gpu:h100": 8, "nic": 2},
        {"partition:gpu": "", "feature:ib": "", "feature:big": ""},
    )
    assert found.free["g2"] == {"cpu": 2000, "memory": 50, "gpu": 1, "gpu:h100": 1, "nic": 1}
    assert set(found.free["g1"].values()) == {0}
    assert "d1" not in found.free


def test_a_node_kept_for_one_user_has_nothing_free(slurm):
    slurm.edit("Owner=N/A", "Owner=ann(1000)")
    assert set(slurm.read().free["g2"].values()) == {0}


def test_gres_may_carry_sockets_flags_and_units():
    text = "gpu:a100:2(S:0,1),gpu:1g.5gb:7,gpu:(null):0(IDX:N/A),disk:no_consume:2K"
    assert gres.counts(text) == {"gpu": 9, "gpu:a100": 2, "gpu:1g.5gb": 7, "disk": 2048}


@pytest.mark.parametrize("later", ["LastBusyTime", "SlurmdStartTime"])
def test_a_node_is_idle_since_its_last_job_or_its_start(slurm, later):
    slurm.edit(r"(LastBusyTime|SlurmdStartTime)=\S+", r"\1=2026-03-01T08:00:00")
    slurm.edit(rf"{later}=\S+", f"{later}=2026-03-01T09:00:00")
    assert slurm.read().last_busy["d1"] == epoch("2026-03-01T09:00:00")


@pytest.mark.parametrize(
    ("settings", "of_cpu_partition", "managed"),
    [
        ({}, "GLOBAL", ""),
        ({}, "900", "c1 c2 c3"),
        ({"SuspendTime": "600 sec"}, "INFINITE", "d1 g1 g2"),
        ({"SuspendTime": "600 sec", "SuspendExcParts": "off", "SuspendExcNodes": "c1,d1"}, "GLOBAL", "c2 c3"),
        ({"SuspendTime": "600 sec", "ResumeProgram": "(null)"}, "GLOBAL", ""),
    ],
)
def test_power_saving_scales_only_the_nodes_that_it_may_suspend(slurm, settings, of_cpu_partition, managed):
    for key, value in {"SuspendProgram": "/bin/off", "ResumeProgram": "/bin/on", **settings}.items():
        slurm.edit(rf"^{key} .*", f"{key} = {value}")
    slurm.edit("^PartitionName=cpu .*", rf"\g<0> SuspendTime={of_cpu_partition}")
    assert slurm.read().scaled_by == dict.fromkeys(managed.split(), "Slurm's power saving")


USUAL = Shape({"cpu": 8000, "memory": 900, "gpu": 4, "gpu:a100": 4, "nic": 1}, labels(["train"], ["ib"]))
MEMBERS = {"n1": Shape({"cpu": 2000}, labels(["serve"], ["ssd"]))}


@pytest.mark.parametrize(
    ("settings", "resources"),
    [
        ({"expected_gpus": None, "slurm_like": "n1"}, USUAL.resources),
        ({"expected_gpus": 0}, {"cpu": 8000, "memory": 900, "nic": 1}),
        ({"expected_gpus": 8}, {**USUAL.resources, "gpu": 8, "gpu:a100": 8}),
        ({"slurm_gpu_type": "t4"}, {"cpu": 8000, "memory": 900, "nic": 1, "gpu": 4, "gpu:t4": 4}),
        (
            {"slurm_attributes": {"CPUs": 4, "realmemory": "500", "MemSpecLimit": 100, "Gres": "gpu:2"}},
            {"cpu": 4000, "memory": 400, "gpu": 2},
        ),
    ],
)
def test_a_standby_machines_settings_override_its_usual_resources(settings, resources):
    assert standby.expected(settings, USUAL, "gpu", MEMBERS).resources == resources


@pytest.mark.parametrize(
    ("settings", "like", "partitions", "features"),
    [
        ({}, Shape(), ["gpu"], []),
        ({}, USUAL, ["train"], ["ib"]),
        ({"slurm_like": "n1"}, USUAL, ["serve"], ["ssd"]),
        ({"slurm_like": "n1", "slurm_partitions": ["a,b"], "slurm_features": ["x"]}, USUAL, ["a", "b"], ["x"]),
        ({"slurm_features": ["x"], "slurm_attributes": {"Features": "y,z"}}, USUAL, ["train"], ["y", "z"]),
    ],
)
def test_a_standby_machine_is_placed_as_adding_it_would(settings, like, partitions, features):
    shape = standby.expected(settings, like, "gpu", MEMBERS)
    assert (standby.groups_of(shape), shape.labels) == (partitions, labels(partitions, features))
