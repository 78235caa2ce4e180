import unittest

from durations import seconds


class Seconds(unittest.TestCase):
    def test_one_unit(self):
        assert [seconds(text) for text in ("90s", "2m", "1h")] == [90, 120, 3600]

    def test_units_together(self):
        assert seconds("1h 30m") == seconds("1h30m") == 5400
