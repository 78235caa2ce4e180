"""Makes the Python 3.12 environment that OpenHands needs, with uv and tmux, in the folder given."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix):
    records = await solve(["conda-forge"], ["python 3.12.*", "uv", "tmux"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
