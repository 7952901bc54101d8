"""What the page says for each kind of run. tests/browser has how it behaves."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sample_reports as samples
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _page
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page import changes, findings, outcome, render
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page.document import Report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page.grid import Grid
from sample_reports import check, failed, job, node, report

ECC = check("ecc", "fail", "GPU 0: 2 errors.", samples.RESET)


def words(document):
    body = re.sub(r"<(head|script)\b.*?</\1>|<wbr>", "", render(document), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def sections(document):
    return re.findall(r'<section id="(\w+)"', render(document))


@pytest.mark.parametrize(
    ("document", "label", "headline"),
    [
        (samples.adding(4), "Succeeded", "4 nodes added"),
        (samples.adding(5), "Failed", "4 nodes added, 1 failed"),
        (samples.removal_plan(), "Plan", "Would remove 4 nodes, 1 unchanged"),
        (samples.status(), "Status", "2 of 4 nodes in service"),
        (samples.refused(), "Stopped", "The run stopped before any node"),
        (report("drain", {"a": node("stopped")}, error="No.", check_mode=True), "Stopped", "No plan was made"),
        (report("remove", {"a": node("draining")}), "Needs attention", "1 node draining"),
        (report("add", {"a": node("unchanged")}), "Succeeded", "1 node unchanged"),
        (report("add", {"a": node("unchanged")}, check_mode=True), "Plan", "Nothing to change"),
        (report("add", {}, check_mode=True, plan=["grow gpu from 2 to 3"]), "Plan", "Would change the cluster"),
        (report("preflight", {"a": node("passed")}, check_mode=True), "Succeeded", "1 node passed"),
        (
            report("sweep", {"a": node("passed"), "b": node("would drain", checks=[ECC])}, check_mode=True),
            "Plan",
            "Would drain 1 node, 1 passed",
        ),
        (
            report("repair", {"a": node("repaired"), "b": failed("Bad.", "Fix."), "c": node("pending")}),
            "Failed",
            "1 node repaired, 1 failed, 1 pending",
        ),
    ],
)
def test_the_page_opens_with_the_outcome(document, label, headline):
    verdict = outcome.verdict(Report(document))
    assert (verdict.label, verdict.headline) == (label, headline)
    assert re.match(
        rf"{label} gpufleet\.cluster\. \w+ (Check mode: nothing was changed\. )?{headline}", words(document)
    )


def test_failures_come_before_the_grid_and_a_plan_before_its_nodes():
    assert sections(samples.adding(5)) == ["failures", "warnings", "nodes"]
    assert sections(samples.removal_plan()) == ["plan", "jobs", "files", "nodes"]
    assert sections(samples.status()) == ["obstacles", "cluster", "nodes"]
    assert sections(samples.refused()) == []
    assert "gpu77 is no member" in words(samples.refused())


def test_failures_that_differ_in_numbers_share_a_group_and_keep_their_messages():
    nodes = {
        "gpu10": failed("gpu10 has 3 errors.", "Reset it."),
        "gpu9": failed("gpu9 has 12 errors.", "Reset it."),
        "gpu1": failed("It is unreachable.", "Reset it."),
        "gpu2": failed("gpu2 has 3 errors.", "Replace it."),
    }
    groups = findings.failures(Report(report("add", nodes)))
    assert [group.hosts for group in groups] == ["gpu[9-10]", "gpu1", "gpu2"]
    assert groups[0].messages == {"gpu9 has 12 errors.": "gpu9", "gpu10 has 3 errors.": "gpu10"}


def test_a_failed_check_is_told_once_even_if_its_node_did_not_fail():
    nodes = {
        "a": failed("Check ecc: GPU 0: 2 errors.", samples.RESET, checks=[ECC]),
        "b": node("would drain", checks=[ECC]),
    }
    groups = findings.failures(Report(report("sweep", nodes)))
    assert [(group.hosts, group.title, group.remedy) for group in groups] == [
        ("a", "failed (ecc check)", samples.RESET),
        ("b", "ecc check", samples.RESET),
    ]


def test_a_next_step_is_shown_for_a_node_that_did_not_fail():
    assert "Next step: resume_nodes opens it." in words(
        report("add", {"a": node("held", next_step="resume_nodes opens it.")})
    )


def test_a_plan_tells_the_gpus_the_jobs_and_the_diff():
    text = words(samples.removal_plan())
    assert "GPUs in service 64 → 32 (\N{MINUS SIGN}32)" in text
    assert "3 jobs from 3 users. 1 has no end time. The rest end by 2030-03-09 17:30:00" in text
    assert "-NodeName=gpu[01-08] Gres=gpu:h100:8 +NodeName=gpu[05-08]" in text
    jobs = changes.jobs(Report(samples.removal_plan()))
    assert [(found.name, found.hosts) for found in jobs] == [
        ("3990", "gpu03"),
        ("4107", "gpu[01-02]"),
        ("4188", "gpu02"),
    ]


def test_a_plan_says_that_no_job_is_in_the_way_only_if_it_was_made():
    assert "Jobs in the way None" in words(report("repair", {"a": node("would repair")}, check_mode=True))
    assert "jobs" not in sections(report("repair", {"a": node("stopped")}, check_mode=True, error="No."))


def test_jobs_on_a_healthy_node_are_not_in_a_sweeps_way():
    nodes = {"a": node("passed", jobs=[job(1)]), "b": node("would drain", jobs=[job(2)])}
    assert [found.name for found in changes.jobs(Report(report("sweep", nodes)))] == ["2"]


def test_a_removed_line_is_not_taken_for_a_diffs_header():
    text = "--- a\r\n+++ b\r\n@@ -1 +1 @@\r\n--- x\r\n+++ y\r\n"
    (diff,) = changes.diffs(Report(report("add", {}, diffs=[{"path": "f", "text": text}])))
    assert [kind for kind, _line in diff.lines] == ["hunk", "removed", "added"]


def test_steps_left_are_planned_only_for_a_node_that_would_take_them():
    nodes = {"a": node("would add", steps_left=["join"]), "b": failed("No.", "Fix.", "inspect", steps_left=["join"])}
    grid = Grid(Report(report("add", nodes, check_mode=True, steps={"inspect": "Inspect", "join": "Join"})))
    assert {row.node.name: [cell.word for cell in row.steps] for row in grid.rows} == {
        "b": ["failed", "not reached"],
        "a": ["not run on this node", "planned"],
    }


@pytest.mark.parametrize(
    ("entry", "levels"),
    [
        (failed("No.", "Fix.", "wait", steps_done=["close", "mark"]), ["", "pass", "fail", "left", "pass"]),
        (failed("Somebody else closed it.", "Ask them."), ["left"] * 5),
        (node("draining", steps_done=["close"]), ["", "pass", "left", "left", "left"]),
        (node("removed", steps_done=["close", "leave"]), ["", "pass", "", "pass", ""]),
        (node("unchanged"), [""] * 5),
    ],
)
def test_the_steps_after_a_route_was_cut_short_are_not_reached(entry, levels):
    steps = {name: name for name in ("plan_leave", "close", "wait", "leave", "mark")}
    (row,) = Grid(Report(report("remove", {"a": entry}, steps=steps))).rows
    assert [cell.level for cell in row.steps] == levels


def test_a_report_without_the_newer_keys_renders():
    document = samples.adding(5)
    del document["gpus"], document["diffs"], document["steps"]
    for entry in document["nodes"].values():
        del entry["steps_left"], entry["failed_step"]
    assert " ".join(samples.JOINING) in words(document)
    assert samples.RESET in words(document)


def test_no_text_becomes_markup():
    page = render({**samples.hostile(), "error": samples.HOSTILE})
    assert (page.count("<script"), page.count("</style"), page.count("<img"), page.count("<!--")) == (2, 1, 0, 0)
    assert "1337" not in re.sub(r"sha256-\S+", "", page)


def test_characters_that_disguise_text_or_cannot_be_saved_are_blanked():
    page = render(report("add", {"a\nb": failed("x\u202ey\x1b\udcffz é", "Fix.")}))
    assert "x y  z é".encode() in page.encode()
    assert "202e" not in page


def test_a_thousand_nodes_make_a_small_page():
    assert len(render(samples.adding(1000)).encode()) < 2_000_000


def test_names_that_do_not_fold_are_tucked_away():
    page = render(report("drain", {f"ip-10-0-{number}-7": node("drained") for number in range(100)}))
    assert re.search(r"<summary>ip-10-0-0-7,[^<]{,80}…</summary>.*ip-10-0-99-7</details>", page)


def test_it_renders_through_ansibles_loader_from_another_folder_in_any_locale(tmp_path):
    plugins = Path(_page.__file__).parents[2]
    shutil.copytree(plugins, tmp_path / "ansible_collections/gpufleet/cluster/plugins")
    program = f"""
import json, sys
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader([{str(tmp_path)!r}])
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _page
print(json.dumps([_page.__file__, _page.render(json.load(sys.stdin))]))
"""
    environment = {**os.environ, "PYTHONPATH": "", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(samples.adding(5)).encode(), cwd=tmp_path, env=environment
    )
    source, page = json.loads(printed)
    assert source.startswith(str(tmp_path))
    assert page == render(samples.adding(5))


def test_a_node_that_another_tool_withholds_is_not_in_service():
    document = samples.status()
    document["nodes"]["gpu1"]["before"]["withheld"] = "tainted karpenter.sh/disrupted"
    assert outcome.verdict(Report(document)).headline == "1 of 4 nodes in service"


@pytest.mark.parametrize(("seconds_ahead", "serving"), [(1, 2), (0, 1)])
def test_a_booked_node_is_in_service_until_its_time(seconds_ahead, serving):
    document = samples.status()
    booked = outcome.seconds(document["started"]) + seconds_ahead
    document["nodes"]["gpu1"]["before"].update(booked=booked, withheld="booked for maintenance")
    assert outcome.verdict(Report(document)).headline == f"{serving} of 4 nodes in service"
