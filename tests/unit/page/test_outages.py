"""The page's timeline, its idle time, and each node's driver and kernel."""

import re

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page import outages, render
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page.document import Report
from sample_reports import node, report


def at(hour):
    return f"2030-03-04T{hour:02}:00:00Z"


def out(**hours):
    return node("repaired", timeline={name: at(hour) for name, hour in hours.items()})


def roll(nodes, workflow="repair", **values):
    return {**report(workflow, nodes, **values), "started": at(0), "ended": at(10)}


def bars(page):
    return re.findall(r'<rect class="(\w+)"[^>]* x="([\d.]+)%" width="([\d.]+)%"', page)


def test_nodes_share_one_axis_in_the_order_in_which_they_closed():
    page = render(roll({"a": out(closed=5, empty=9, ended=10), "b": out(closed=0, empty=2, ended=5)}))
    assert bars(page) == [
        *(("waiting", "0.0", "20.0"), ("work", "20.0", "30.0")),
        *(("waiting", "50.0", "40.0"), ("work", "90.0", "10.0")),
    ]
    assert "<span>2030-03-04 00:00:00 UTC</span> <span>2030-03-04 10:00:00 UTC</span>" in page


@pytest.mark.parametrize(
    ("hours", "waiting", "work", "goes_on"),
    [
        ({"closed": 1}, "9 h 0 min", "\u2013", True),
        ({"closed": 1, "empty": 3}, "2 h 0 min", "7 h 0 min", True),
        ({"closed": 1, "ended": 4}, "3 h 0 min", "\u2013", False),
        ({"empty": 3, "ended": 4}, "0 s", "1 h 0 min", False),
        ({"empty": 3}, "0 s", "7 h 0 min", True),
        ({"ended": 4}, "0 s", "\u2013", False),
        ({"closed": 11}, "0 s", "\u2013", True),
    ],
)
def test_any_moment_may_be_missing(hours, waiting, work, goes_on):
    document = roll({"a": out(**hours), "b": out()})
    (row,) = outages.timeline(Report(document)).rows
    assert (row.waiting, row.work, "still out" in render(document)) == (waiting, work, goes_on)


def test_a_short_repair_at_the_end_of_a_long_roll_is_visible():
    assert outages.Timeline([], 0, 10**6).bar(10**6 - 1, 10**6) == {"x": "99.7%", "width": "0.3%"}


def test_a_thousand_nodes_are_folded_and_small():
    nodes = {f"gpu{number}": out(closed=0, empty=1, ended=2) for number in range(1000)}
    section = re.search(r'<section id="outages">.*?</section>', render(roll(nodes)), re.S)[0]
    assert ("984 more nodes" in section, len(bars(section))) == (True, 2000)
    assert len(section) < 300_000


def test_a_workflow_that_waits_for_no_job_has_no_timeline():
    page = render(roll({"a": out(closed=1, ended=2)}, "resume", idle_gpu_hours=0.0))
    assert not re.search('id="(outages|idle)"', page)


@pytest.mark.parametrize(("hours", "text"), [(1234.5, "1,234.50"), (0.0, "0.00")])
def test_the_idle_time_is_at_the_top(hours, text):
    page = render(roll({"a": out(closed=1)}, idle_gpu_hours=hours))
    assert f"<b>{text}</b> GPU-hours" in page.partition("</header>")[0]


def test_nodes_with_the_same_versions_share_a_row():
    def went(after):
        return node("repaired", versions={"before": {"driver": "570", "kernel": "6.8"}, "after": after})

    new = {"driver": "<580>", "kernel": "6.8"}
    document = roll({"n1": went(new), "n2": went(new), "n3": went({"driver": None, "kernel": "6.9"}), "n4": went({})})
    assert outages.versions(Report(document)) == [
        ("n[1-2]", "570 → <580>", "6.8, no change"),
        ("n3", "570 → unknown", "6.8 → 6.9"),
    ]
    assert "570 → &lt;580&gt;" in render(document)


def test_a_report_without_these_keys_has_none_of_it():
    assert not re.search('id="(outages|versions|idle)"', render(roll({"a": node("repaired")})))
