"""Install conda-forge's CPU build of llama.cpp, with conda's own library in place of a conda program.

Usage: install_llama.py PREFIX
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler

PACKAGE = "llama.cpp ==9222 cpu*"


async def install(prefix: Path) -> None:
    # Beside the prefix, so that its files can be linked and need not be copied.
    with TemporaryDirectory(dir=prefix.parent) as folder:
        downloads = Path(folder)
        packages = await rattler.solve(
            ["conda-forge"],
            [PACKAGE],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        asyncio.run(install(Path(sys.argv[1])))
    # The library's errors share no other base.
    except Exception as error:  # noqa: BLE001
        sys.exit(str(error))
