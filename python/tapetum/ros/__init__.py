"""ROS 2 recordings as the models' inputs, without a ROS installation.

with Bag("drive") as bag:
    for frame in Clouds(bag):
        print(frame.timestamp_ns, model(**frame.arguments).class_counts())
"""

try:
    import rosbags  # noqa: F401
except ImportError:
    raise ImportError(
        "reading ROS bags needs Tapetum's `ros` extra: pip install 'tapetum[ros]', or "
        "pip install rosbags"
    ) from None

from ._bag import Bag, Topic
from ._clouds import Clouds
from ._frames import Frame
from ._samples import Samples
from ._survey import describe

__all__ = ["Bag", "Clouds", "Frame", "Samples", "Topic", "describe"]
