import unittest

from postage import price


class Price(unittest.TestCase):
    def test_light_parcels(self):
        assert [price(zone, 1) for zone in ("home", "near", "far")] == [400, 900, 1500]

    def test_heavy_parcels(self):
        assert [price(zone, 3.5) for zone in ("home", "near", "far")] == [475, 1080, 2250]

    def test_express(self):
        assert [price(zone, 2, express=True) for zone in ("home", "near", "far")] == [800, 1800, 5400]

    def test_an_unknown_zone(self):
        with self.assertRaisesRegex(ValueError, "unknown zone: moon"):  # noqa: PT027
            price("moon", 1)
