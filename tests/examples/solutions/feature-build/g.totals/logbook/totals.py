from collections import Counter


def totals(entries):
    hours = Counter()
    for entry in entries:
        hours[entry.project] += entry.hours
    return dict(hours.most_common())
