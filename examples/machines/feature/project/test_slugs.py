import unittest

from slugs import slug


class SlugTest(unittest.TestCase):
    def test_words_are_joined(self):
        assert slug("Hello, World!") == "hello-world"

    def test_accents_are_dropped(self):
        assert slug("Crème brûlée") == "creme-brulee"
