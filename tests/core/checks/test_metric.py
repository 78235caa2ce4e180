import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.checks.metric import meets, read_number


@pytest.mark.parametrize(
    ("stdout", "number"),
    [
        ("loss 1e-05", 1e-05),
        ("\ufeff.5\r\n", 0.5),
        ("delta=-.5E+2", -50),
        ("\N{MINUS SIGN}3", -3),
        ("epoch 3\nscore: 0.95.\ndone\n", 0.95),
        ("f1:93", 93),
        ('{"a":1,"b":-2}', -2),
        ("0.5,100", 100),
        ("1,234,567.5 rows", 1234567.5),
        ("TOTAL 87%", 87),
        ("3 runs took 12ms", 12),
        ("epoch 3\nlatency 250msec", 250),
        ("run 1: 1_200fps", 1200),
        ("tensor(0.93, device='cuda:0')", 0.93),
        ("loss....0.25", 0.25),
        ("\x1b[32m7\x1b[0m", 7),
        ("4 info for f1 of gpt-4 v2 1.2.3 at 3fa2c 2024-01-05 12:30:45", 4),
        ("epoch 3 loss NaN", None),
        ("epoch 3 loss -inf", None),
        ("1 then 1e999", None),
        ("python3.11", None),
        ("", None),
    ],
)
def test_the_last_number(stdout, number):
    assert read_number(stdout) == number


@settings(derandomize=True, deadline=None)
@given(
    st.text(), st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "x={:.17e}.", "[{!r}] ok"])
)
def test_a_printed_float_is_read_back_whatever_came_before(before, number, form):
    read_number(before)
    assert read_number(f"{before}\n{form.format(number)}\n") == number


def test_directions():
    assert [meets(value, "ge", 1) for value in (0, 1, 2)] == [False, True, True]
    assert [meets(value, "le", 1) for value in (0, 1, 2)] == [True, True, False]
    assert [meets(value, "eq", 0.3) for value in (0.1 + 0.2, 0.3001)] == [True, False]
