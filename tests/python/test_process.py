"""Threads, signals, forks and exits. What could take the interpreter down gets its own."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from places import PACKAGE, assert_gets_on_with_neighbours, python, run, script

from tapetum import ClosedError, Sam, __version__


@pytest.fixture
def endless(write_graph):
    """A graph that takes an n by n matrix through 300 products: many minutes, if n is 6,000."""
    products = " ".join(f"x{i + 1} = MatMul(x{i}, x0)" for i in range(300))
    return write_graph(f"g (float[n, n] x0) => (float[n, n] x300) {{ {products} }}")


PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import tapetum

session = tapetum.Session(sys.argv[1])
def power(size):
    return session.run({"x0": np.eye(size, dtype=np.float32)})["x300"].trace()
def once_it_is_busy(action):
    # This can only act during the run if the run has released the GIL.
    def watch(start=time.process_time()):
        while time.process_time() < start + 0.3:
            time.sleep(0.01)
        action()
    thread = threading.Thread(target=watch)
    thread.start()
    return thread
def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
"""


def test_ctrl_c_stops_a_run_and_leaves_the_model_usable(endless):
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
once_it_is_busy(interrupt)
try:
    power(6000)
except KeyboardInterrupt:
    print("stopped", power(8))
"""
    assert script(PRELUDE + code, endless, timeout=60).stdout == "stopped 8.0\n"


def test_a_handler_that_raises_nothing_lets_the_run_finish(endless):
    code = """
signal.signal(signal.SIGINT, lambda *_: print("heard"))
watcher = once_it_is_busy(interrupt)
while watcher.is_alive():
    assert power(400) == 400
"""
    assert script(PRELUDE + code, endless, timeout=60).stdout == "heard\n"


@pytest.mark.parametrize("size", [8, 6000])
def test_python_exits_cleanly_while_daemon_threads_work(endless, size):
    code = f"""
def work():
    while True:
        power({size})
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
once_it_is_busy(lambda: None).join()
"""
    assert script(PRELUDE + code, endless, timeout=60).stderr == ""


def test_threads_share_a_model_until_it_is_closed(miniature, pixels):
    sam = Sam.from_pretrained(miniature)
    images = [np.roll(pixels, shift, axis=1) for shift in range(4)]
    expected = [sam(image, points=[9, 9]).scores for image in images]
    under_way = threading.Barrier(len(images) + 1, timeout=60)

    def work(index):
        for call in range(10**9):
            assert sam(images[index], points=[9, 9]).scores == expected[index]
            if call == 25:
                under_way.wait()

    with ThreadPoolExecutor(len(images)) as pool, sam:
        futures = [pool.submit(work, index) for index in range(len(images))]
        under_way.wait()
    assert [type(future.exception()) for future in futures] == [ClosedError] * len(images)


WORKERS = """
import multiprocessing, os, sys, threading
import numpy as np
import tapetum

sam = tapetum.Sam.from_pretrained(sys.argv[1], threads=3)

def segment(x):
    out = sam(np.random.default_rng(x).integers(0, 256, (300, 400, 3), np.uint8), points=[x, 9])
    return out, len(os.listdir("/proc/self/task"))

def keep_busy():
    while True:
        segment(0)

if __name__ == "__main__":
    threading.Thread(target=keep_busy, daemon=True).start()
    fresh = 1 if sys.argv[2] == "fork" else None
    with multiprocessing.get_context(sys.argv[2]).Pool(2, maxtasksperchild=fresh) as pool:
        for x, (out, threads) in enumerate(pool.map(segment, range(12), chunksize=1)):
            assert np.array_equal(out.masks, segment(x)[0].masks)
            assert threads >= 3, "the child should have a pool of its own"
        try:
            pool.apply(segment, [999])
        except tapetum.InputError as error:
            print(error)
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(miniature, tmp_path, method):
    (tmp_path / "workers.py").write_text(WORKERS)
    done = python(tmp_path / "workers.py", miniature, method, timeout=120)
    assert done.stdout.startswith("points: point 999,9 is outside")


def test_beside_pytorch_opencv_and_onnx_runtime(miniature, workplace):
    assert_gets_on_with_neighbours(PACKAGE, miniature, workplace, "torch cv2 onnxruntime tapetum")


def test_importing_needs_only_numpy():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import tapetum
        print(*{name.partition(".")[0] for name in set(sys.modules) - before}
              - sys.stdlib_module_names - {"numpy"})
    """
    assert script(code).stdout == "tapetum\n"


def test_the_extension_exports_one_symbol_and_its_stub_names_all_the_rest():
    from tapetum import _native

    assert run("nm", "-Dj", "--defined-only", _native.__file__).stdout == "PyInit__native\n"
    stub = (PACKAGE / "tapetum" / "_native.pyi").read_text()
    declared = set(re.findall(r"^(?:class |def )?(\w+)[(:]", stub, re.M))
    assert declared == {name for name in dir(_native) if not name.startswith("_")}


def test_the_command_is_the_native_one(native_command):
    assert python("-m", "tapetum", "--version").stdout == f"tapetum {__version__}\n"
    for arguments in (["segment", "--help"], ["inspect", "caf\udce9.png"], ["inspect", ""]):
        ours = python("-m", "tapetum", *arguments, check=False)
        native = run(native_command, *arguments, check=False)
        assert (ours.returncode, ours.stdout) == (native.returncode, native.stdout)
        assert ours.stderr == native.stderr


def test_ctrl_c_stops_the_command(endless):
    code = """
from tapetum.__main__ import main
signal.signal(signal.SIGINT, signal.default_int_handler)
np.savez("in.npz", x0=np.eye(3000, dtype=np.float32))
sys.argv[1:] = ["run", sys.argv[1], "--input-data", "in.npz"]
once_it_is_busy(interrupt)
main()
"""
    done = script(PRELUDE + code, endless, cwd=endless.parent, check=False, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "error: interrupted\n")
