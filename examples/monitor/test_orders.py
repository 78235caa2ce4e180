import unittest

from orders import read


class Orders(unittest.TestCase):
    def test_a_line_has_an_article_and_a_quantity(self):
        assert read("A-17,3") == ("A-17", 3)
