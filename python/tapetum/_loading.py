"""The arguments that every model's `from_pretrained` shares."""

import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

from . import _native, _tenstorrent
from ._arguments import PathLike, as_flag, as_integer, as_path, as_text, refuse, refuse_unknown
from ._errors import TapetumWarning
from ._progress import show_progress

CARD_OPTIONS = ("device_id", "dispatch", "num_command_queues")
Native = TypeVar("Native", bound=_native.Model)


class LoadOptions(TypedDict, total=False):
    revision: str | None
    weights_dir: PathLike | None
    graphs: Mapping[str, PathLike] | None
    offline: bool
    precision: str | None
    device: object
    ep: str | None
    device_options: Mapping[str, str | int] | None
    threads: int | None
    variant: str | None
    warmup_variants: Literal["default", "none"]
    verbose: bool
    device_id: int | None
    dispatch: Literal["eth", "worker", "auto"] | None
    num_command_queues: int | None


class Request(NamedTuple):
    """What the extension reads; an empty string leaves the choice to it."""

    model_id: str
    revision: str
    weights_dir: str
    graphs: dict[str, str]
    offline: bool
    precision: str
    device: str
    ep: str
    threads: int
    variant: str
    device_options: dict[str, str]
    opened_device: object


class Reporter:
    """What the extension tells while it loads."""

    def __init__(self) -> None:
        # What stands in for stderr may be None, or only write and flush.
        watched = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
        self.columns = 80 if watched else 0

    def show(self, text: str) -> None:
        show_progress(text)

    def warn(self, message: str) -> None:
        warnings.warn(message, TapetumWarning, stacklevel=4)


def load(
    make: Callable[[Request, Reporter], Native],
    model_id: PathLike | None,
    options: LoadOptions,
    *,
    warm: bool,
    variants: tuple[str, ...] = (),
) -> Native:
    """For a public function to call directly, so that warnings point at its caller."""
    refuse_unknown(options, LoadOptions, "an option")
    given = {name: value for name, value in options.items() if value is not None}
    _check_choice(given, "variant", "default", *variants)
    _check_choice(given, "warmup_variants", "default", "none")
    request = _make_request(model_id, given)
    reporter = Reporter()
    asks_for_card = any(name in given for name in CARD_OPTIONS)
    if asks_for_card and "device" not in given and "ep" not in given:
        request = request._replace(device="tenstorrent" if _tenstorrent.has_card() else "cpu")
        if request.device == "cpu":
            reporter.warn("there is no Tenstorrent card to use, so the model runs on the CPU")
    verbose = as_flag("verbose", given.get("verbose", False))

    native = make(request, reporter)
    if warm and given.get("warmup_variants") != "none":
        native.warm_up()
    if verbose:
        print(f"tapetum: loaded {native.info()}", file=sys.stderr)
    return native


def _check_choice(given: dict[str, Any], name: str, *choices: str) -> None:
    if name in given and as_text(name, given[name]) not in choices:
        refuse(name, " or ".join(map(repr, choices)), given[name])


def _device_options(given: dict[str, Any]) -> dict[str, str]:
    _check_choice(given, "dispatch", "eth", "worker", "auto")
    if as_integer("device_id", given.get("device_id", 0)) < 0:
        refuse("device_id", "0 or more", given["device_id"])
    if as_integer("num_command_queues", given.get("num_command_queues", 1)) not in (1, 2):
        refuse("num_command_queues", "1 or 2", given["num_command_queues"])
    options = given.get("device_options", {})
    if not isinstance(options, Mapping) or not all(type(v) in (str, int) for v in options.values()):
        refuse("device_options", "a dict from each name to text or a whole number", options)
    return {as_text("device_options", name): str(options[name]) for name in options} | {
        name: given[name] if name == "dispatch" else str(as_integer(name, given[name]))
        for name in CARD_OPTIONS
        if name in given
    }


def _make_request(model_id: PathLike | None, given: dict[str, Any]) -> Request:
    graphs = given.get("graphs", {})
    if not isinstance(graphs, Mapping):
        refuse("graphs", "a dict from each role to its .onnx file", graphs)
    device = given.get("device", "")
    is_opened = _tenstorrent.is_opened_device(device)
    return Request(
        model_id="" if model_id is None else as_path("model_id", model_id),
        revision=as_text("revision", given.get("revision", "")),
        weights_dir=as_path("weights_dir", given["weights_dir"]) if "weights_dir" in given else "",
        graphs={as_text("graphs", role): as_path("graphs", graphs[role]) for role in graphs},
        offline=as_flag("offline", given.get("offline", False)),
        precision=as_text("precision", given.get("precision", "auto")),
        device="tenstorrent" if is_opened else as_text("device", device),
        ep=as_text("ep", given.get("ep", "")),
        threads=as_integer("threads", given.get("threads", 0)),
        variant=given.get("variant", ""),
        device_options=_device_options(given),
        opened_device=device if is_opened else None,
    )
