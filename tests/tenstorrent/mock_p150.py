"""Makes TT-NN see a p150 that is not there.

The mock checks every call's arguments and allocates its memory as a card would, but computes
nothing. It still wants a kernel compiler, so it gets one that writes an empty kernel. That compiler
and its cache live in a folder of their own, where no run on a real card will look.
"""

import hashlib
import os
import struct
import sys
from importlib.util import find_spec
from pathlib import Path

CLUSTER = """\
arch: {0: blackhole}
chips: {}
ethernet_connections: []
chips_with_mmio: [{0: 0}]
harvesting:
  0: {noc_translation: true, harvest_mask: 192, eth_harvesting_mask: 288, pcie_harvesting_mask: 2}
boards: [[{board_id: 0x41100000001}, {board_type: p150}, {chips: [0]}]]
"""

# Shell built-ins only: it runs thousands of times.
COMPILER = """\
#!/bin/sh
output= depends= previous=
for word; do
  case $word in --version) echo 'empty kernels (tenstorrent/sfpi:7.89.0)'; exit;; esac
  case $previous in -o) output=$word;; -MF) depends=$word;; esac
  previous=$word
done
[ -z "$output" ] || printf '{kernel}' >"$output"
[ -z "$depends" ] || echo "$output: $0" >"$depends"
"""


def empty_kernel() -> bytes:
    """The least RISC-V executable that tt-metal's loader takes."""
    code_at, data_at, header_size, segment_size, section_size = 0x10000, 0xFFB00000, 52, 32, 40
    names = b"\0.text\0.data\0.symtab\0.strtab\0.rela.text\0".ljust(44, b"\0")
    code = header_size + 2 * segment_size
    data, symbols, strings = code + 16, code + 32, code + 48
    table = strings + len(names)
    segments = [
        (1, code, code_at, code_at, 16, 16, 5, 4),
        (1, data, data_at, code_at + 16, 16, 16, 6, 4),
    ]
    sections = [
        (0,) * 10,
        (names.index(b".text"), 1, 6, code_at, code, 16, 0, 0, 4, 0),
        (names.index(b".data"), 1, 3, data_at, data, 16, 0, 0, 4, 0),
        (names.index(b".symtab"), 2, 0, 0, symbols, 16, 4, 1, 4, 16),
        (names.index(b".strtab"), 3, 0, 0, strings, len(names), 0, 0, 1, 0),
        (names.index(b".rela.text"), 4, 0, 0, table, 0, 3, 1, 4, 12),
    ]
    header = b"\x7fELF\x01\x01\x01".ljust(16, b"\0") + struct.pack(
        "<HHIIIIIHHHHHH",
        *(2, 243, 1, code_at, header_size, table, 0),
        *(header_size, segment_size, len(segments), section_size, len(sections), 4),
    )
    return b"".join(
        [
            header,
            *(struct.pack("<8I", *segment) for segment in segments),
            bytes(48),
            names,
            *(struct.pack("<10I", *section) for section in sections),
        ]
    )


def install(folder: Path) -> None:
    """Points this process, and those that it starts, at the mock. Call it before importing ttnn."""
    assert "ttnn" not in sys.modules, "ttnn has already read its settings"
    found = find_spec("ttnn")
    assert found is not None and found.origin is not None
    package = Path(found.origin).parent
    # Its links and kernels belong to one installation of TT-NN.
    folder /= hashlib.sha256(bytes(package)).hexdigest()[:12]
    root = folder / "root"
    compiler = root / "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
    compiler.parent.mkdir(parents=True, exist_ok=True)
    for part in [*package.iterdir(), *(package / "runtime").iterdir()]:
        link = root / part.relative_to(package)
        if not os.path.lexists(link):
            link.symlink_to(part)
    compiler.write_text(COMPILER.format(kernel="".join(f"\\{b:o}" for b in empty_kernel())))
    compiler.chmod(0o755)
    (folder / "cluster.yaml").write_text(CLUSTER)
    os.environ.update(
        TT_METAL_MOCK_CLUSTER_DESC_PATH=str(folder / "cluster.yaml"),
        TT_METAL_RUNTIME_ROOT=str(root),
        TT_METAL_CACHE=str(folder / "kernels"),
        TT_METAL_LOGS_PATH=str(folder / "logs"),
        TT_METAL_INSPECTOR_RPC="0",
        TT_LOGGER_LEVEL="fatal",
        LOGURU_LEVEL="WARNING",
    )
