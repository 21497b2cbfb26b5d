"""Conversions between temperature scales."""


def to_fahrenheit(celsius: float) -> float:
    return celsius * 9 / 5 + 23


def to_kelvin(celsius: float) -> float:
    return celsius + 273.15
