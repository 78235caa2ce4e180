"""Prints the bad inputs that are not refused with a ValueError, and then the share that are."""

from durations import seconds

BAD = ["", "90", "1h30", "h", "5x", "1m1h", "1h1h", "-5s", "1.5h", "\N{ARABIC-INDIC DIGIT FIVE}s", "5s\n", None, 5]


def is_refused(value):
    try:
        seconds(value)
    except Exception as error:
        return isinstance(error, ValueError)
    return False


missed = [value for value in BAD if not is_refused(value)]
print("not refused:", ascii(missed))
print(1 - len(missed) / len(BAD))
