import argparse

from logbook import read
from logbook.export import to_csv
from logbook.search import search
from logbook.totals import totals

parser = argparse.ArgumentParser()
parser.add_argument("file")
parser.add_argument("--search", default="")
parser.add_argument("--csv", action="store_true")
args = parser.parse_args()
entries = search(read(args.file), args.search)
lines = to_csv(entries).splitlines() if args.csv else [f"{name} {hours:g}" for name, hours in totals(entries).items()]
print(*lines, sep="\n")
