"""From a bag's images, calibration and odometry to BEVFormer's arguments."""

import re

import bags
import cv2
import numpy as np
import pytest
from bags import HEADINGS, MS, RIG, T0

from tapetum import InputError, TapetumWarning
from tapetum.ros import Bag, Samples
from tapetum.ros._lens import Lens
from tapetum.ros._pictures import pixels_of

pytestmark = pytest.mark.filterwarnings("error")
SPEED, TURN = 12, 0.5
# As on nuScenes' cars, the cameras fire one after another.
DELAYS = dict(zip(HEADINGS, np.array([10, 18, 2, 35, 43, 27]).tolist(), strict=True))
SMOOTH = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8), (160, 90))


def on_circle(stamp):
    yaw, radius = 3 + TURN * (stamp - T0) / 1e9, SPEED / TURN
    return bags.pose(81000 + radius * np.sin(yaw), 50000 - radius * np.cos(yaw), yaw=yaw)


def drive(count=12, dropped=(), child="base_link", offset=None, distortion=()):
    """At 10 Hz. Each image's pixels say which frame it is. Each camera has its own latency."""
    offset = np.eye(4) if offset is None else offset
    entries = bags.calibration((16, 9), distortion)
    for stamp in range(T0 - 200 * MS, T0 + count * 100 * MS, 20 * MS):
        spin = np.array([0, 0, TURN])
        velocity = np.array([SPEED, 0, 0]) + np.cross(spin, offset[:3, 3])
        twist = (offset[:3, :3].T @ vector for vector in (velocity, spin))
        message = bags.odometry(stamp, on_circle(stamp) @ offset, *twist, child)
        entries.append(("/odom", max(T0, stamp + 150 * MS), message))
    for index in range(count):
        for number, (name, topic) in enumerate(RIG["cameras"].items()):
            stamp = T0 + (100 * index + DELAYS[name]) * MS
            if (name, index) not in dropped:
                picture = bags.image(stamp, name, np.full((9, 16, 3), index, np.uint8))
                entries.append((topic, stamp + 45 * number * MS, picture))
    return entries


def read(folder, entries, rig=RIG, **options):
    with Bag(bags.write(folder / str(len(list(folder.iterdir()))), entries)) as bag:
        samples = Samples(bag, rig, **options)
        return list(samples), samples.skipped


def numbers(frames):
    found = [{int(image.max()) for image in one.arguments["images"].values()} for one in frames]
    assert all(len(together) == 1 for together in found)
    return [together.pop() for together in found]


@pytest.mark.parametrize("child", ["base_link", "gnss"])
def test_motion_and_exposure_times(child, tmp_path):
    offset = bags.pose(1, 0.5, 2, 0.1, 0.2, 1) if child == "gnss" else np.eye(4)
    entries = drive(child=child, offset=offset)
    entries.append(("/tf_static", T0, bags.static(("base_link", "gnss", offset))))
    frames, _ = read(tmp_path, entries, rate=0)
    assert numbers(frames) == list(range(12))
    for frame in frames:
        now, call = on_circle(frame.timestamp_ns), frame.arguments
        # A chord of 20 ms lies 0.3 mm inside this circle.
        np.testing.assert_allclose(call["stream"]["T_world_from_ego"], now, rtol=0, atol=5e-4)
        np.testing.assert_allclose(call["ego"]["velocity"], [SPEED, 0, 0], atol=1e-9)
        np.testing.assert_allclose(call["ego"]["rotation_rate"], [0, 0, TURN], atol=1e-9)
        np.testing.assert_allclose(call["ego"]["accel"], [0, SPEED * TURN, 9.80665], atol=1e-6)
        for name, camera in call["calibration"]["cameras"].items():
            then = on_circle(frame.timestamp_ns + (DELAYS[name] - DELAYS["CAM_FRONT"]) * MS)
            expected = np.linalg.inv(now) @ then @ bags.mount(name)
            np.testing.assert_allclose(camera["T_ref_from_camera"], expected, atol=5e-4)


def test_rate_and_window(tmp_path):
    assert numbers(read(tmp_path, drive())[0]) == [0, 5, 10]
    assert numbers(read(tmp_path, drive(), rate=3)[0]) == [0, 3, 7, 10]
    frames, skipped = read(tmp_path, drive(), rate=0, start=0.305, end=0.715)
    assert numbers(frames) == [3, 4, 5, 6, 7] and not skipped


@pytest.mark.parametrize("camera", HEADINGS)
def test_a_dropped_image_costs_one_frame(camera, tmp_path):
    entries = drive(dropped=[(camera, index) for index in (0, 4, 5, 11)])
    with pytest.warns(TapetumWarning, match=f"skipped: no image within 50 ms from {camera}$"):
        frames, skipped = read(tmp_path, entries, rate=0)
    assert numbers(frames) == [1, 2, 3, 6, 7, 8, 9, 10] and skipped.total() == 4


def test_early_drops_do_not_stretch_the_period(tmp_path):
    lost = [1, 3, 5, 7, 20]
    entries = drive(30, dropped=[*(("CAM_FRONT", i) for i in lost[:4]), ("CAM_BACK", lost[4])])
    with pytest.warns(TapetumWarning, match="no image within 50 ms"):
        frames, skipped = read(tmp_path, entries, rate=0)
    assert numbers(frames) == [i for i in range(30) if i not in lost] and skipped.total() == 5


def test_a_faster_camera_and_a_clock_that_starts_again(tmp_path):
    entries = drive()
    for stamp in range(T0 + 65 * MS, T0 + 1100 * MS, 100 * MS):
        spare = bags.image(stamp, "CAM_FRONT_RIGHT", np.full((9, 16, 3), 99, np.uint8))
        entries.append(("/CAM_FRONT_RIGHT/image_raw", stamp + 45 * MS, spare))
    again = [(topic, logged + 3000 * MS, message) for topic, logged, message in entries]
    frames, skipped = read(tmp_path, entries + again, rate=0)
    assert numbers(frames) == [*range(12)] * 2 and not skipped


def test_a_wide_tolerance_shifts_no_later_frame(tmp_path):
    entries = drive(dropped=[("CAM_FRONT_LEFT", 4)])
    frames, skipped = read(tmp_path, entries, {**RIG, "tolerance_s": 0.1}, rate=0)
    assert numbers(frames[5:]) == [*range(5, 12)] and not skipped


def test_without_odometry_frames_are_fresh(tmp_path):
    entries = [entry for entry in drive(3) if entry[0] != "/odom"]
    with pytest.warns(TapetumWarning, match="no Odometry.*`odometry: none`"):
        frames, _ = read(tmp_path, entries)
    assert "stream" not in frames[0].arguments
    read(tmp_path, entries, {**RIG, "odometry": "none"})
    elsewhen = ("/odom", T0, bags.odometry(10**9, np.eye(4)))
    with pytest.warns(TapetumWarning, match="share a clock"):
        assert "stream" not in read(tmp_path, [*entries, elsewhen])[0][0].arguments


def test_ignored_distortion_is_warned_of(tmp_path):
    entries = drive(1, distortion=[-0.3, 0.1, 0, 0, 0])
    with pytest.warns(TapetumWarning, match="distortion of CAM_FRONT, .* --undistort"):
        read(tmp_path, entries)
    read(tmp_path, entries, undistort=True)
    cameras = {name: {"image": topic, "rectified": True} for name, topic in RIG["cameras"].items()}
    read(tmp_path, entries, {"cameras": cameras})


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.01, -0.02, 0.03]),
        ("rational_polynomial", [0.5, 0.1, 0.01, 0.02, 0.02, 0.2, 0.1, 0.05]),
        ("equidistant", [0.1, -0.05, 0.02, 0.01]),
    ],
)
def test_undistorting_agrees_with_opencv(model, distortion):
    k, d = np.array([[120, 0, 83], [0, 110, 44], [0, 0, 1.0]]), np.array(distortion)
    library = cv2.fisheye if model == "equidistant" else cv2
    places = library.initUndistortRectifyMap(k, d, np.eye(3), k, (160, 90), cv2.CV_32FC1)
    expected = cv2.remap(np.float32(SMOOTH), *places, cv2.INTER_LINEAR)
    # The calibration is for twice the images' size.
    info = bags.camera_info("", k * [[2], [2], [1]], (320, 180), d, model)
    assert np.abs(Lens(info, False).undistort(SMOOTH) - expected).max() < 1
    assert np.abs(SMOOTH - expected).mean() > 5


def test_rectified_binned_and_cropped_intrinsics():
    info = bags.camera_info("", [[900, 0, 800], [0, 900, 450], [0, 0, 1]], (1600, 900), [0.1])
    info.p = np.array([700, 0, 820, 0, 0, 720, 460, 0, 0, 0, 1, 0.0])
    info.r = bags.pose(pitch=0.1)[:3, :3].ravel()
    info.binning_x = info.binning_y = 2
    info.roi = bags.make("sensor_msgs/RegionOfInterest", 100, 60, 800, 1400, True)
    lens = Lens(info, True)
    assert lens.intrinsics.tolist() == [[350, 0, 360], [0, 360, 200], [0, 0, 1]]
    assert (lens.width, lens.height, lens.is_distorted) == (700, 400, False)
    np.testing.assert_allclose(lens.optical_from_image, bags.pose(pitch=-0.1))


def test_encodings_agree_with_opencv():
    def decoded(pixels, encoding):
        return pixels_of(bags.image(T0, "", pixels, encoding, padding=6)).astype(int)

    grey = SMOOTH[:, :, :1]
    assert np.array_equal(decoded(SMOOTH[:, :, ::-1], "bgr8"), SMOOTH)
    assert np.array_equal(decoded(cv2.cvtColor(SMOOTH, cv2.COLOR_RGB2BGRA), "bgra8"), SMOOTH)
    assert np.array_equal(decoded(cv2.cvtColor(SMOOTH, cv2.COLOR_RGB2RGBA), "rgba8"), SMOOTH)
    for order in "<>":
        assert np.array_equal(decoded((grey * np.uint16(256)).astype(f"{order}u2"), "mono16"), grey)
    for encoding, code in (("yuv422", "UYVY"), ("yuv422_yuy2", "YUY2")):
        pairs = np.ascontiguousarray(SMOOTH[:, :, :2])
        expected = cv2.cvtColor(pairs, getattr(cv2, f"COLOR_YUV2RGB_{code}"))
        assert np.abs(decoded(pairs, encoding) - expected).max() <= 1
    mosaic = np.random.default_rng(0).integers(0, 256, (21, 30), np.uint8)
    for pattern in ("rggb", "bggr", "gbrg", "grbg"):
        expected = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"))
        assert np.array_equal(
            decoded(mosaic, f"bayer_{pattern}8")[1:-1, 1:-1], expected[1:-1, 1:-1]
        )
    with pytest.raises(InputError, match=r"'32FC1'.*republish"):
        decoded(np.float32(grey), "32FC1")


def test_a_rig_as_people_save_it_and_its_mistakes(tmp_path):
    entries = drive(1)
    text = "# Our car\ncameras:\n" + "".join(f"  {n}: {n}/image_raw\n" for n in HEADINGS)
    path = tmp_path / "rig.yaml"
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert numbers(read(tmp_path, entries, path)[0]) == [0]

    def back(entry):
        return text.replace("CAM_BACK: CAM_BACK/image_raw", f"CAM_BACK: {entry}")

    second = [("/wheels", T0, bags.odometry(T0, np.eye(4)))]
    for rig, more, words in [
        ("", [], "must be a mapping with cameras"),
        (text.replace("  CAM_BACK:", "\tCAM_BACK:"), [], "not YAML at line 6"),
        (text + "  CAM_BACK: /x\n", [], "duplicate key"),
        (text + "odom: /odom\n", [], "unknown key 'odom'"),
        (text + "version: 2\n", [], "version must be 1"),
        (back(""), [], "lacks CAM_BACK; all six"),
        (back("/rear"), [], "CAM_BACK: '.*' has no topic '/rear'; choose .* '/CAM_BACK/image_raw'"),
        (back("/odom"), [], "'/odom' holds 'nav_msgs/msg/Odometry'"),
        (back("/CAM_FRONT/image_raw"), [], "CAM_FRONT and CAM_BACK both"),
        (back("{image: /CAM_BACK/image_raw, frame: rear}"), [], "'rear' to base_link.*`pose`"),
        (back("/a/b"), [("/a/b", T0, bags.image(T0, "", SMOOTH))], "no CameraInfo beside '/a/b'"),
        (text, second, re.escape("add `odometry: TOPIC`: '/odom', '/wheels'")),
    ]:
        path.write_text(rig)
        with pytest.raises(InputError, match=words):
            read(tmp_path, entries + more, path)

    pose = "{x: -7, y: 0, z: 1, roll: 0, pitch: 0, yaw: 0}"
    entry = f"{{image: /CAM_BACK/image_raw, frame: rear, pose: {pose}}}"
    path.write_text(back(entry) + "odometry: none")
    camera = read(tmp_path, entries, path)[0][0].arguments["calibration"]["cameras"]["CAM_BACK"]
    assert np.array_equal(camera["T_ref_from_camera"], bags.pose(-7, 0, 1))
