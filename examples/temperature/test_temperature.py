import unittest

from temperature import to_fahrenheit, to_kelvin


class WaterBoils(unittest.TestCase):
    def test_at_212_fahrenheit(self) -> None:
        self.assertAlmostEqual(to_fahrenheit(100), 212)

    def test_at_373_kelvin(self) -> None:
        self.assertAlmostEqual(to_kelvin(100), 373.15)
