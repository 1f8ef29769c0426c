"""Perception models, fast, on the machine at hand.

from tapetum import Sam

with Sam.from_pretrained() as sam:
    out = sam("cat.jpg", points=[[220, 150]])
out.plot().save("mask.png")
"""

import sys

from . import _native
from ._bevformer import BEVDetections, BEVFormer
from ._cameras import CameraImage, load_sample
from ._clouds import PointCloud
from ._errors import ClosedError, Error, InferenceError, InputError, ModelError, TapetumWarning
from ._images import Picture
from ._model import Model
from ._ptv3 import LidarDetections, PTv3, PTv3Output, render_bev
from ._sam import EmbeddedImage, Sam
from ._sam3 import Sam3
from ._segmentation import Segmentation
from ._session import Session

# ONNX Runtime is looked for among this Python's packages.
_native.set_package_folders([folder for folder in sys.path if isinstance(folder, str)])

__version__ = _native.version
__all__ = [
    "BEVDetections",
    "BEVFormer",
    "CameraImage",
    "ClosedError",
    "EmbeddedImage",
    "Error",
    "InferenceError",
    "InputError",
    "LidarDetections",
    "Model",
    "ModelError",
    "PTv3",
    "PTv3Output",
    "Picture",
    "PointCloud",
    "Sam",
    "Sam3",
    "Segmentation",
    "Session",
    "TapetumWarning",
    "load_sample",
    "render_bev",
]
