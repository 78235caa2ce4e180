"""The examples of `ralph`, `tree` and `monitor`."""

import json

import pytest


def results(p, view):
    return p.repo / ".doggedly" / "runs" / view["id"]


def test_optimise_metric(p, example):
    script = """
        case $ATTEMPT in
        1) sed -i.bak 's/for size in sizes:/for size in sizes[1:]:/' packing.py; rm packing.py.bak;;
        2) cat > packing.py <<END
    def pack(sizes, capacity):
        bins = []
        for size in sorted(sizes, reverse=True):
            if not (room := [b for b in bins if sum(b) + size <= capacity]):
                bins += (room := [[]])
            room[0].append(size)
        return bins
    END
        esac
    """
    view = p.run(example("optimise-metric", script))
    start, cheat, better = (event["value"] for event in p.events(view["id"], "measured"))
    assert (view["verified"], view["sessions"], cheat, better < start) == (True, 5, None, True)
    assert f"**{better:g}**" in (results(p, view) / "report.md").read_text()


@pytest.mark.slow
def test_training_pipeline(p, example):
    script = """
        if [ $ATTEMPT = 1 ]; then FEATURES='[1, x * x, y * y]'; else FEATURES='[x]'; fi
        printf '\\n\\ndef features(point):\\n    x, y = point\\n    return %s\\n' "$FEATURES" >> model.py
    """
    view = p.run(example("training-pipeline", script))
    weights = json.loads((results(p, view) / "artifacts" / "model.json").read_text())
    assert (view["verified"], view["sessions"], len(weights)) == (True, 3, 3)


@pytest.mark.slow
def test_hardening_tree(p, example):
    script = """
        case $PROMPT in
        *"approach: Add checks"*) printf 'def seconds(text):\\n    raise ValueError\\n' > durations.py;;
        *"approach: Replace the loop"*) cat > durations.py <<END
    import re
    def seconds(text):
        form = "(?:([0-9]+)h)?(?:([0-9]+)m)?(?:([0-9]+)s)?"
        if not (text and isinstance(text, str) and (m := re.fullmatch(form, text))):
            raise ValueError(text)
        return sum(int(n or 0) * unit for n, unit in zip(m.groups(), (3600, 60, 1)))
    END
        esac
    """
    view = p.run(example("hardening-tree", script))
    assert (view["verified"], view["sessions"], "fullmatch" in p.read(view, "durations.py")) == (True, 3, True)


def test_monitor(p, example):
    feed = p.root / "feed"
    feed.write_text("A-17,3\n")
    p.env["ORDER_FEED"] = str(feed)
    script = """
        [[ $PROMPT == *"Unreadable lines: 1."*"B-4;12"* ]] || exit 1
        sed -i.bak 's/line.split/line.replace(";", ",").split/' orders.py; rm orders.py.bak
    """
    quick = {"poll_interval_seconds": 0.1, "max_triggers": 1}
    run = p.start(example("monitor", script, lambda task: task["strategy"]["config"].update(quick)))
    feed.write_text("A-17,3\nB-4;12\n")
    view = p.wait(run)
    assert (view["verified"], view["sessions"], '";"' in p.read(view, "orders.py")) == (True, 1, True)
