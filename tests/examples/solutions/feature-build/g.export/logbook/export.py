import csv
import io

from logbook import Entry


def to_csv(entries):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Entry._fields, *entries])
    return text.getvalue()
