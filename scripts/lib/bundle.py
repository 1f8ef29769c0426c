"""Puts a wheel's shared libraries inside it, with auditwheel, and adds their copyright notices."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

INDEX = """\
The libraries in tapetum.libs come from the packages below, changed only in their names and search
paths. Each package's copyright notice is the file of its name here. You may replace any of them.
Their sources are in the archive of {system}, where `apt-get source`
fetches them. The other notices are of code that is compiled into the extension.

"""


def run_module(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def query_dpkg(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def bundled_packages(tree: Path) -> dict[str, str]:
    """Each one's version. Fails for a library that no package owns, whose terms we cannot know."""
    # auditwheel puts a hash into each name, and its own list misses whatever lies under /lib.
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in tree.glob("tapetum.libs/*")]
    owners = query_dpkg("--search", *(f"*/{name}" for name in names)).splitlines()
    listing = query_dpkg("--show", *{line.partition(": ")[0] for line in owners})
    return dict(re.findall(r"^([^:\t]+)\S*\t(\S+)$", listing, re.M))


def add_notices(metadata: Path) -> None:
    folder = metadata / "licenses" / "third-party"
    packages = bundled_packages(metadata.parent)
    for package in packages:
        shutil.copyfile(Path("/usr/share/doc", package, "copyright"), folder / package)
    # Debian's notices leave out the well-known licences, and point to one copy of each.
    notices = "".join(path.read_text(errors="replace") for path in folder.iterdir())
    for licence in Path("/usr/share/common-licenses").iterdir():
        if f"common-licenses/{licence.name}" in notices:
            shutil.copyfile(licence, folder / licence.name)
    (system,) = re.findall(r'^PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text(), re.M)
    lines = [f"{name}={version}\n" for name, version in sorted(packages.items())]
    (folder / "README").write_text(INDEX.format(system=system) + "".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="where the new wheel goes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        run_module("auditwheel", "repair", "-z", "0", "--wheel-dir", work, arguments.wheel)
        run_module("wheel", "unpack", "--dest", work, *Path(work).glob("*.whl"))
        (metadata,) = Path(work).glob("*/*.dist-info")
        add_notices(metadata)
        run_module("wheel", "pack", "--dest-dir", arguments.folder, metadata.parent)


if __name__ == "__main__":
    main()
