"""Tapetum's models as steps of Ray Data: `pip install 'tapetum[ray]'`.

    rows = ray.data.from_items([{"path": path} for path in photos])
    tapetum.ray.segment(rows, prompts=["car"]).write_parquet("labels")

Each actor loads one model. Each row gets a "result", which is the JSON of `to_dict()`, and an
"error"; one of the two is empty.
"""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

try:
    import ray
    import ray.data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; run: pip install 'tapetum[ray]'") from None

from . import BEVFormer, InputError, Model, PTv3, Sam, Sam3, load_sample
from ._arguments import as_integer, refuse

__all__ = ["ActorPlan", "detect_streams", "label_clouds", "plan_actors", "segment"]

Row = dict[str, Any]

# More threads gain less than more actors do, but each actor holds its own weights.
_MOST_THREADS = 8
_ENOUGH_USE = 0.85


class ActorPlan(NamedTuple):
    actors: int
    threads: int
    cpus: int
    """What each actor reserves: its threads, or nothing on a cluster of one CPU."""


def plan_actors(
    node_cpus: Sequence[float] | None = None,
    *,
    threads: int | None = None,
    actors: int | None = None,
) -> ActorPlan:
    """Fills the nodes (by default the cluster's) with actors, but for one CPU.

    Ray Data waits for ever if actors hold every CPU while a task that reads or writes needs one.

    Raises:
        InputError: Not even one such actor would fit.
    """
    for name, count in (("threads", threads), ("actors", actors)):
        if count is not None and as_integer(name, count) < 1:
            refuse(name, "1 or more", count)
    if node_cpus is None:
        if not ray.is_initialized():
            ray.init()
        node_cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    nodes = [int(cpus) for cpus in node_cpus]
    if sum(nodes) == 1 and threads in (None, 1):
        return ActorPlan(1, 1, 0)

    def fitting(size: int) -> int:
        most = min(sum(cpus // size for cpus in nodes), (sum(nodes) - 1) // size)
        return min(most, actors or most)

    if threads is None:
        used = {size: size * fitting(size) for size in range(1, _MOST_THREADS + 1)}
        enough = _ENOUGH_USE * max(used.values())
        threads = max((size for size in used if used[size] >= enough > 0), default=1)
    if fitting(threads) < 1:
        raise InputError(
            f"nodes with {nodes} CPUs have no room for an actor with {threads} threads "
            "and one CPU for Ray's own tasks"
        )
    return ActorPlan(fitting(threads), threads, threads)


def segment(
    dataset: ray.data.Dataset,
    *,
    column: str = "path",
    model: type[Sam] | None = None,
    load: Mapping[str, Any] | None = None,
    everything: bool = False,
    mask_format: Literal["png", "rle", "polygon", "none"] = "rle",
    threads: int | None = None,
    actors: int | None = None,
    **query: Any,
) -> ray.data.Dataset:
    """Segments the image in each row: a path that every node can read, bytes, or pixels.

    Args:
        model: The default is Sam3 if `prompts` has a string, and otherwise Sam.
        load: The keywords of `from_pretrained`, with `model_id`.
        everything: Call the model's `everything` and not the model.
        threads, actors: For `plan_actors`.
        query: The call's keywords. A row's "points", "labels" and "boxes" are added to them.
    """
    prompts = query.get("prompts") or ()
    has_text = any(isinstance(each, str) or "text" in each for each in prompts)

    def answer(sam: Any, row: Row) -> Iterator[Row]:
        def call() -> Any:
            if everything:
                return sam.everything(row[column], **query).to_dict(mask_format)
            own = {name: row[name] for name in ("points", "labels", "boxes") if name in row}
            return sam(row[column], **query | own).to_dict(mask_format)

        yield _carried(row, column) | _outcome(call)

    kind = model or (Sam3 if has_text else Sam)
    return _spread(dataset, _loader(kind, load), answer, threads, actors)


def label_clouds(
    dataset: ray.data.Dataset,
    *,
    column: str = "path",
    load: Mapping[str, Any] | None = None,
    threads: int | None = None,
    actors: int | None = None,
    **knobs: Any,
) -> ray.data.Dataset:
    """Runs PTv3 on the cloud in each row. `knobs` are its keywords; the rest is as in `segment`."""

    def answer(ptv3: Any, row: Row) -> Iterator[Row]:
        yield _carried(row, column) | _outcome(lambda: ptv3(row[column], **knobs).to_dict())

    return _spread(dataset, _loader(PTv3, load), answer, threads, actors)


def detect_streams(
    dataset: ray.data.Dataset,
    *,
    column: str = "samples",
    load: Mapping[str, Any] | None = None,
    threads: int | None = None,
    actors: int | None = None,
    **fields: Any,
) -> ray.data.Dataset:
    """Runs BEVFormer on whole streams: each row lists one's sample manifests, in order.

    It gives a row for each frame, with its "sample" and "frame". A stream stays on one actor and
    starts without history, also when Ray runs it again after a failure. `fields` are the call's
    keywords; the rest is as in `segment`.
    """

    def answer(bevformer: Any, row: Row) -> Iterator[Row]:
        if isinstance(row[column], str):
            refuse(column, "a list of a stream's sample manifests", row[column])
        begun = set()

        def detect(path: str) -> Any:
            sample = load_sample(path)
            stream = sample.get("stream")
            name = repr(stream.get("id")) if isinstance(stream, dict) else None
            if name is not None and name not in begun:
                sample["stream"] = {**sample["stream"], "reset": True}
            found = bevformer(**sample | fields).to_dict()
            begun.add(name)
            return found

        for frame, path in enumerate(map(str, row[column])):
            place = {"sample": path, "frame": frame}
            yield _carried(row, column) | place | _outcome(partial(detect, path))

    return _spread(dataset, _loader(BEVFormer, load), answer, threads, actors)


def _carried(row: Row, column: str) -> Row:
    """The row without its input, unless that is only a path."""
    return {name: value for name, value in row.items() if name != column or isinstance(value, str)}


def _outcome(call: Callable[[], Any]) -> Row:
    try:
        return {"result": json.dumps(call()), "error": ""}
    except InputError as error:
        return {"result": "", "error": str(error)}


def _loader(kind: type[Model], load: Mapping[str, Any] | None) -> Callable[[int], Model]:
    options = dict(load or {})
    if "threads" in options:
        raise InputError("give threads beside load, so that each actor reserves as many CPUs")
    return lambda threads: kind.from_pretrained(**options, threads=threads)


class _ModelActor:
    def __init__(
        self, load: Callable[[int], Any], threads: int, answer: Callable[[Any, Row], Iterator[Row]]
    ) -> None:
        self._model = load(threads)
        self._answer = answer

    def __call__(self, row: Row) -> list[Row]:
        return list(self._answer(self._model, row))


def _spread(
    dataset: ray.data.Dataset,
    load: Callable[[int], Any],
    answer: Callable[[Any, Row], Iterator[Row]],
    threads: int | None,
    actors: int | None,
) -> ray.data.Dataset:
    plan = plan_actors(threads=threads, actors=actors)
    # With a least size of one, the work goes on when a node is lost or busy.
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=plan.actors, initial_size=plan.actors)
    return dataset.flat_map(
        _ModelActor,
        fn_constructor_args=(load, plan.threads, answer),
        compute=pool,
        num_cpus=plan.cpus,
    )


def _annotate(
    address: str, threads: int, brief: str, tasks: list[str]
) -> Iterator[tuple[int, str]]:
    """The cluster's part of `tapetum annotate --ray`."""
    # A block's answers arrive together, and only then reach the journal.
    most_rows = 8

    def load(count: int) -> Any:
        from tapetum._native import ClusterWorker

        return ClusterWorker(brief, count)

    def answer(worker: Any, row: Row) -> Iterator[Row]:
        yield {"number": row["number"], "outcome": worker.label(row["task"])}

    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        ray.data.DataContext.get_current().enable_progress_bars = False
        plan = plan_actors(threads=threads or None, actors=len(tasks))
        blocks = max(min(len(tasks), 16 * plan.actors), math.ceil(len(tasks) / most_rows))
        rows = [{"number": number, "task": task} for number, task in enumerate(tasks)]
        dataset = ray.data.from_items(rows, override_num_blocks=blocks)
        answers = _spread(dataset, load, answer, plan.threads, plan.actors)
        for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
            yield from zip(map(int, batch["number"]), map(str, batch["outcome"]), strict=True)
    finally:
        ray.shutdown()
