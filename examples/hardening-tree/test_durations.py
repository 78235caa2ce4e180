import unittest

from durations import seconds


class Durations(unittest.TestCase):
    def test_units_add_up(self):
        assert seconds("1h30m15s") == 5415

    def test_a_unit_may_be_left_out(self):
        assert seconds("2h5s") == 7205
