"""rig.yaml: which of a bag's topics is which camera."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, YAMLError

from .. import _native
from .._arguments import PathLike, as_flag, as_path, as_text, naming, refuse
from .._errors import InputError
from ._bag import Bag
from ._frames import as_amount
from ._messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ODOMETRY
from ._survey import listing, require_topic
from ._transforms import Matrix, parse_pose

CAMERAS = (
    "CAM_FRONT",
    "CAM_FRONT_RIGHT",
    "CAM_FRONT_LEFT",
    "CAM_BACK",
    "CAM_BACK_LEFT",
    "CAM_BACK_RIGHT",
)
MOST_BYTES = 1 << 16


@dataclass(frozen=True)
class CameraEntry:
    image: str
    camera_info: str
    rectified: bool
    frame: str | None
    pose: Matrix | None


@dataclass(frozen=True)
class Rig:
    cameras: dict[str, CameraEntry]
    odometry: str | None
    lidar_top: Matrix | None
    tolerance_s: float | None


def read_rig(source: PathLike | Mapping[str, Any] | None, bag: Bag) -> Rig:
    """With every topic found in the bag."""
    if source is None:
        raise InputError(
            "a recording needs --rig: a YAML file with `cameras:` and, under it, a line like "
            f"`CAM_FRONT: /topic` for each of {', '.join(CAMERAS)}; the bag's topics of images "
            f"are {listing(bag.of_type(IMAGE, COMPRESSED_IMAGE))}"
        )
    if isinstance(source, Mapping):
        with naming("rig"):
            return _parse(source, bag)
    path = as_path("rig", source)
    text = _native.read_text(path, MOST_BYTES)
    with naming(repr(path)):
        try:
            document = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, RecursionError, ValueError, TypeError) as error:
            mark = getattr(error, "problem_mark", None)
            line = "" if mark is None else f" at line {mark.line + 1}"
            problem = getattr(error, "problem", None) or " ".join(str(error).split())
            pasted = _native.blame_pasting(text)
            raise InputError(f"it is not YAML{line}: {problem}{pasted}") from None
        return _parse(document, bag)


def _mapping(what: str, value: Any, *keys: str) -> dict[str, Any]:
    """Without the keys that were left empty."""
    if not isinstance(value, Mapping):
        refuse(what, f"a mapping with {', '.join(keys)}", value)
    for key in value:
        if key not in keys:
            raise InputError(f"{what} has the unknown key {key!r}; its keys are {', '.join(keys)}")
    return {key: item for key, item in value.items() if item is not None}


def _pose(what: str, value: Any) -> Matrix | None:
    def is_flat(item: Any, depth: int) -> bool:
        """YAML's aliases can make a few lines into billions of numbers."""
        parts = list(item.values()) if isinstance(item, Mapping) else item
        if not isinstance(parts, list | tuple):
            return True
        return depth > 0 and len(parts) <= 16 and all(is_flat(part, depth - 1) for part in parts)

    if not is_flat(value, 2):
        refuse(what, "a pose, such as {x: 1, y: 0, z: 2, roll: 0, pitch: 0, yaw: 0}", value)
    return None if value is None else parse_pose(what, value)


def _parse(document: Any, bag: Bag) -> Rig:
    rig = _mapping("it", document, "cameras", "odometry", "lidar_top", "tolerance_s", "version")
    if rig.get("version", 1) != 1:
        refuse("version", "1, which is all that this release reads", rig["version"])
    entries = _mapping("cameras", rig.get("cameras"), *CAMERAS)
    if missing := [name for name in CAMERAS if name not in entries]:
        raise InputError(f"cameras lacks {', '.join(missing)}; all six are needed")
    cameras: dict[str, CameraEntry] = {}
    for name in CAMERAS:
        with naming(name):
            camera = _parse_camera(entries[name], bag)
        for other, known in cameras.items():
            if known.image == camera.image:
                raise InputError(f"{other} and {name} both have the topic {camera.image!r}")
        cameras[name] = camera
    tolerance = rig.get("tolerance_s")
    if tolerance is not None and as_amount("tolerance_s", tolerance, "seconds") > 0.5:
        refuse("tolerance_s", "at most 0.5 seconds", tolerance)
    lidar_top = _pose("lidar_top", rig.get("lidar_top"))
    return Rig(cameras, _choose_odometry(rig.get("odometry"), bag), lidar_top, tolerance)


def _parse_camera(given: Any, bag: Bag) -> CameraEntry:
    given = {"image": given} if isinstance(given, str) else given
    entry = _mapping("it", given, "image", "camera_info", "rectified", "frame", "pose")
    image = require_topic(bag, as_text("image", entry.get("image")), IMAGE, COMPRESSED_IMAGE)
    if "camera_info" in entry:
        info = require_topic(bag, as_text("camera_info", entry["camera_info"]), CAMERA_INFO)
    else:
        info = _info_beside(image, bag)
    return CameraEntry(
        image,
        info,
        as_flag("rectified", entry.get("rectified", "image_rect" in image or "/rect" in image)),
        as_text("frame", entry["frame"]) if "frame" in entry else None,
        _pose("pose", entry.get("pose")),
    )


def _info_beside(image: str, bag: Bag) -> str:
    """In the image's namespace, as image_transport has it."""
    infos = bag.of_type(CAMERA_INFO)
    plain = image.removesuffix("/compressed")
    for name in (f"{plain}/camera_info", f"{plain.rpartition('/')[0]}/camera_info"):
        if name in infos:
            return name
    raise InputError(
        f"there is no CameraInfo beside {image!r}; record it, or write the camera as "
        f"{{image: TOPIC, camera_info: TOPIC}}; the bag's topics of CameraInfo are {listing(infos)}"
    )


def _choose_odometry(given: Any, bag: Bag) -> str | None:
    if given is False or given == "none":
        return None
    if given is not None:
        return require_topic(bag, as_text("odometry", given), ODOMETRY)
    found = bag.of_type(ODOMETRY)
    if len(found) > 1:
        raise InputError(
            f"the bag has several topics of Odometry; add `odometry: TOPIC`: {listing(found)}"
        )
    if not found:
        bag.warn(
            "the bag has no Odometry, so frames get no history and no compensation for exposure "
            "times; record it (Autoware's is /localization/kinematic_state), or put `odometry: "
            "none` in the rig"
        )
    return found[0] if found else None
