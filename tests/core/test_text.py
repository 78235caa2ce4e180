import json

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.text import bounded, clip, headline, storable


@settings(derandomize=True)
@given(st.integers(0, 3000), st.integers(0, 300))
def test_clip_fits_its_limit_and_counts_what_it_left_out(length, limit):
    clipped = clip("#" * length, limit)
    assert len(clipped) <= limit
    if length <= limit:
        assert clipped == "#" * length
    elif limit >= 40:
        assert f"… {length - clipped.count('#'):,} characters left out" in clipped


def test_clip_keeps_more_of_the_end():
    head, _, tail = clip("start" + "." * 5000 + "end", 400).split("\n")
    assert (head[:5], tail[-3:]) == ("start", "end")
    assert len(tail) > 2 * len(head)


def test_bounded_cuts_depth_length_and_odd_text():
    deep = []
    for _ in range(5000):
        deep = [deep]
    assert json.dumps(bounded(deep, 9), ensure_ascii=False) == "[" * 20 + '"…"' + "]" * 20
    assert bounded({"k\0": ["\udcff", None, 1.5, "x" * 10]}, 9) == {"k\ufffd": ["?", None, 1.5, "x" * 9]}
    assert len(bounded([0] * 999, 9)) == len(bounded(dict.fromkeys(map(str, range(999))), 9)) == 200
    assert storable("é🐕\r\n") == "é🐕\r\n"


def test_headline():
    assert [headline(text, 5) for text in ("", " \r\n\n  one \r\ntwo", "12345", "123456")] == [
        "",
        "one",
        "12345",
        "1234…",
    ]
