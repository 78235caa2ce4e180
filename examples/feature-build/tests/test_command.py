import subprocess
import sys
import unittest


def logbook(*flags):
    return subprocess.check_output([sys.executable, "-m", "logbook", "hours.log", *flags], text=True).splitlines()


class Command(unittest.TestCase):
    def test_totals(self):
        assert logbook() == ["shed 4", "garden 3.5"]

    def test_a_search_as_csv(self):
        assert logbook("--search", "dig", "--csv")[1:] == ["2031-03-03,garden,1.5,Dig the beds"]
