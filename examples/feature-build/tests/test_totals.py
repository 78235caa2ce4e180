import unittest

from logbook import read
from logbook.totals import totals


class Totals(unittest.TestCase):
    def test_the_largest_comes_first(self):
        assert list(totals(read("hours.log")).items()) == [("shed", 4), ("garden", 3.5)]
