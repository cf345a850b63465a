"""Creates a conda-forge environment without a conda tool: solve_with_rattler.py PREFIX SPEC..."""

import asyncio
import os
import signal
import sys

from rattler import VirtualPackage, VirtualPackageOverrides, install, solve


async def create(prefix, specs):
    machine = VirtualPackage.detect(VirtualPackageOverrides.from_env())
    records = await solve(["conda-forge"], specs, virtual_packages=machine)
    print(f"Installing {len(records)} packages", file=sys.stderr)
    await install(records, prefix)


signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback.
try:
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
except Exception as error:
    sys.exit(str(error))
# Rattler's threads can crash the interpreter while it shuts down.
os._exit(0)
