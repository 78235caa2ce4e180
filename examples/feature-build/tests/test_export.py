import unittest

from logbook import read
from logbook.export import to_csv


class Export(unittest.TestCase):
    def test_a_comma_is_quoted(self):
        lines = to_csv(read("hours.log")[1:2]).splitlines()
        assert lines == ["day,project,hours,note", '2031-03-04,shed,4.0,"Roof, then gutters"']
