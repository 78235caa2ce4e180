"""Prints the lines of the file $ORDER_FEED that cannot be read, and then their count."""

import os
from pathlib import Path

from orders import read

count = 0
for line in filter(str.strip, Path(os.environ["ORDER_FEED"]).read_text(encoding="utf-8-sig").splitlines()):
    try:
        read(line)
    except ValueError:
        count += 1
        print(line)
print("unreadable:", count)
