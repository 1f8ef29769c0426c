"""What the Python package costs beyond the engine. Run it through scripts/bench --python."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from processes import run

from tapetum import Sam

PHOTO = Path(__file__).resolve().parents[1] / "examples" / "coffee.jpg"
IMPORT = """
import time, numpy
start = time.perf_counter()
import tapetum
print(time.perf_counter() - start)
"""


def resident_mib() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def memory_over(count: int, settling: int, work: Callable[[int], object]) -> str:
    sizes = []
    for index in range(settling + count):
        work(index)
        sizes.append(resident_mib())
    steady = sizes[settling - 1 :]
    return f"{steady[0]:.1f} MiB before, {steady[-1]:.1f} after, {max(steady):.1f} at most"


def interruption_ms(sam: Sam, delay: float) -> float:
    sent = []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Timer(delay, interrupt).start()
        while True:
            sam.embed(PHOTO)
    except KeyboardInterrupt:
        return (time.perf_counter() - sent[0]) * 1000


def measure_calls(sam: Sam) -> dict[str, str]:
    view = sam.embed(PHOTO)
    whole, added = [], []

    def click(index: int) -> None:
        start = time.perf_counter()
        out = view(points=[[index % 600, 200]])
        whole.append((time.perf_counter() - start) * 1000)
        added.append(whole[-1] - out.timing_ms["total"])

    memory = memory_over(1000, 10, click)
    stops = [interruption_ms(sam, 0.02 * step) for step in range(1, 11)]
    return {
        "A click on an embedded image": f"{median(whole):.1f} ms",
        "Of that, outside the engine": f"{median(added):.2f} ms",
        "Ctrl-C to KeyboardInterrupt, while encoding": f"{max(stops):.0f} ms at most",
        "Memory over 1,000 clicks": memory,
    }


def load_and_close(_: int) -> None:
    with Sam.from_pretrained() as sam:
        sam(PHOTO, points=[[300, 200]])


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    imports = [float(run([sys.executable, "-c", IMPORT])) * 1000 for _ in range(9)]
    rows = {"`import tapetum`, beyond NumPy": f"{median(imports):.0f} ms"}
    with Sam.from_pretrained() as sam:
        print("{model}, {precision}, {isa}, {threads} threads.\n".format_map(sam.info))
        rows |= measure_calls(sam)
    rows["Memory over 20 cycles of load, call and close"] = memory_over(20, 2, load_and_close)
    print("| Measure | Result |\n|---|---|")
    for measure, result in rows.items():
        print(f"| {measure} | {result} |")


if __name__ == "__main__":
    main()
