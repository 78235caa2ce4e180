"""Reads durations such as `1h30m`."""

UNITS = {"h": 3600, "m": 60, "s": 1}


def seconds(text):
    total, digits = 0, ""
    for character in text:
        if character.isdigit():
            digits += character
        else:
            total, digits = total + int(digits) * UNITS[character], ""
    return total
