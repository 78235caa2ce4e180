import unittest

from logbook import read
from logbook.search import search


class Search(unittest.TestCase):
    def test_case_does_not_matter(self):
        assert [entry.hours for entry in search(read("hours.log"), "ROOF")] == [4, 2]

    def test_only_notes_are_searched(self):
        assert search(read("hours.log"), "garden") == []
