"""Files of results. Each appears whole when the run ends well, or not at all."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .._errors import Error, InputError
from ._frames import Frames
from ._mcap_output import mcap_writer
from ._results import Result

Write = Callable[[Result], object]


@contextmanager
def output(path: Path, frames: Frames) -> Iterator[Write]:
    """A symbolic link is written through, and so is a pipe."""
    target = path.resolve()
    is_pipe = target.exists() and not target.is_file()
    with _writing(path):
        scratch = TemporaryDirectory(prefix=".tapetum-", dir=None if is_pipe else target.parent)
    with _writing(path), scratch:
        draft = Path(scratch.name, "results" + path.suffix.lower())
        with _writer(draft, frames) as write:
            yield _writing(path)(write)
        if is_pipe:
            with draft.open("rb") as source, target.open("wb") as pipe:
                shutil.copyfileobj(source, pipe)
        else:
            draft.replace(target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write {str(path)!r}: {error.strerror or error}") from None


def _writer(path: Path, frames: Frames) -> AbstractContextManager[Write]:
    if path.suffix == ".mcap":
        return mcap_writer(path, frames.transforms)
    if path.suffix != ".rrd":
        return _lines_writer(path)
    try:
        from ._rerun_output import rerun_writer
    except ImportError:
        raise InputError(
            "writing .rrd needs Tapetum's `rerun` extra: pip install 'tapetum[rerun]', or "
            "pip install rerun-sdk"
        ) from None
    return rerun_writer(path)


@contextmanager
def _lines_writer(path: Path) -> Iterator[Write]:
    with path.open("w", encoding="utf-8") as file:
        yield lambda result: file.write(result.json_line)
