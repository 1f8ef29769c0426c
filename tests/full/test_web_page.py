"""The web page, in Debian's Chromium, against the real server. Its masks must be the command's."""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright
from pycocotools.coco import COCO
from serving import miniatures, serve
from web_page import WebPage, pixels_of

CAT = Path(__file__).resolve().parents[2] / "examples" / "cat.jpg"
MARKUP = "<img src=x onerror=alert(1)> \"é'猫"
ONE_CLICK = {"points": [[220, 150]], "labels": [1]}
TWO_CLICKS = {"points": [[220, 150], [400, 40]], "labels": [1, 0]}
BOX = {"box": [40, 30, 200, 180]}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}

PATIENCE_MS = 120_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs Debian's chromium package")
    with sync_playwright() as playwright:
        # An emulated GPU only slows it down.
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def models(build_dir, tmp_path_factory):
    return miniatures(build_dir, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def server(build_dir, models):
    with serve(build_dir, "-m", models.checkpoint) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens the page. `routes` maps patterns of addresses to what intercepts them."""
    visited = []

    def visit(url, routes=None, **device):
        page = browser.new_page(**{"viewport": {"width": 1000, "height": 640}, **device})
        page.set_default_timeout(PATIENCE_MS)
        for pattern, handler in (routes or {}).items():
            page.route(pattern, handler)
        visited.append((WebPage(page), url))
        page.goto(url)
        return visited[-1][0]

    yield visit
    for web, url in visited:
        web.page.close()
        assert web.faults == []
        assert [address for address in web.addresses if not address.startswith(url)] == []


@pytest.fixture
def web(visit, server):
    return visit(server.url)


@pytest.fixture
def assert_masks(tapetum, models, tmp_path):
    """Checks masks against those of `tapetum segment`."""

    def check(masks, *prompts, image=CAT, model=("-m", models.checkpoint)):
        path = tmp_path / "prompts.json"
        path.write_text(json.dumps(prompts))
        done = tapetum("segment", image, *model, "--prompts", path, "--mask-format=png", "--json")
        results = json.loads(done.stdout)["results"]
        wanted = [pixels_of(base64.b64decode(r["instances"][0]["mask_png"])) for r in results]
        assert all(0 < np.count_nonzero(mask) < mask.size for mask in wanted)
        assert np.array_equal(masks, wanted)

    return check


def refuse(route, status, code, message="", headers=None):
    route.fulfill(
        status=status, headers=headers, json={"error": {"code": code, "message": message}}
    )


def test_a_labelling_job_with_the_default_model(visit, build_dir, assert_masks, tmp_path):
    eyes = [{"box": [130, 80, 210, 150]}, {"box": [290, 105, 350, 165]}]
    nose = {"points": [[262, 240], [262, 200]], "labels": [1, 0]}
    with serve(build_dir) as server:
        web = visit(server.url)
        expect(web.page.locator("#model")).to_contain_text("facebook/sam2.1-hiera-tiny")
        expect(web.page.get_by_label("What to find")).to_be_hidden()
        web.hand_over("drop", CAT)
        web.wait_for_photo("cat.jpg")
        for row, eye in enumerate(eyes):
            web.drag(*eye["box"])
            web.name(row, "eye")
        web.button("Keep").click()
        web.click(262, 240)
        web.click(262, 200, "right")
        files = web.mask_files()
        name, dataset = web.download("Download COCO JSON")

    assert list(files) == ["cat-1-eye.png", "cat-2-eye.png", "cat-3.png"]
    assert_masks(list(files.values()), *eyes, nose, model=())
    assert len(web.sent("embed")) == 1

    (tmp_path / name).write_bytes(dataset)
    coco = COCO(tmp_path / name)
    assert coco.imgs == {1: {"id": 1, "file_name": "cat.jpg", "width": 451, "height": 300}}
    names = [coco.cats[annotation["category_id"]]["name"] for annotation in coco.anns.values()]
    assert names == ["eye", "eye", "object"]
    for annotation, mask in zip(coco.anns.values(), files.values(), strict=True):
        assert np.array_equal(255 * coco.annToMask(annotation), mask)
        assert annotation["area"] == np.count_nonzero(mask)
        x, y, width, height = annotation["bbox"]
        assert (x, y, x + width, y + height) == Image.fromarray(mask).getbbox()


def test_the_preview_and_the_outline_are_the_mask(web, assert_masks, tmp_path):
    small = tmp_path / "small.png"
    Image.open(CAT).resize((90, 60)).save(small)
    web.hand_over("paste", small)
    web.wait_for_photo("small.png")
    expect(web.activity).to_be_empty()
    web.page.mouse.move(*web.on_screen(40.5, 30.5))
    expect(web.page.locator("#preview")).to_be_visible()
    preview = web.drawn_mask("#preview")
    web.click(40, 30)
    shapes = [*web.masks(), web.drawn_mask(".mask"), preview]
    assert_masks(shapes, *3 * [{"points": [[40, 30]]}], image=small)


def test_a_new_photo_asks_before_it_replaces_unsaved_objects(web):
    web.open(CAT)
    web.drag(*BOX["box"])
    web.press("Enter")
    web.click(220, 150)
    expect(web.rows).to_have_count(2)
    for answer, rows in [(lambda ask: ask.dismiss(), 2), (lambda ask: ask.accept(), 0)]:
        web.page.once("dialog", answer)
        with web.page.expect_event("dialog"):
            web.hand_over("drop", CAT.with_name("coffee.jpg"))
        expect(web.rows).to_have_count(rows)


def test_undo_and_redo(web, assert_masks):
    web.open(CAT)
    web.click(220, 150)
    first = web.masks()
    web.click(400, 40, "right")
    second = web.masks()
    assert_masks([*first, *second], ONE_CLICK, TWO_CLICKS)
    assert not np.array_equal(first, second)

    web.button("Delete Object 1").click()
    expect(web.rows).to_have_count(0)
    expect(web.button("Download masks")).to_be_disabled()
    web.button("Undo").click()
    web.press("Control+z")
    assert np.array_equal(web.masks(), first)
    web.press("Control+Shift+z")
    assert np.array_equal(web.masks(), second)

    web.click(400, 40)
    expect(web.button("Redo")).to_be_disabled()
    assert np.array_equal(web.masks(), first), "a click on a point takes it back"

    web.open(CAT.with_name("coffee.jpg"))
    expect(web.rows).to_have_count(0)
    web.press("Control+z")
    web.wait_for_photo("cat.jpg")
    assert np.array_equal(web.masks(), first)


def test_kept_objects_are_refined_and_saved_one_by_one(web, assert_masks):
    web.open(CAT)
    web.click(220, 150)
    web.drag(*BOX["box"])
    expect(web.rows).to_have_count(2)
    web.button("Refine Object 1").click()
    web.drag(456, 310, 180, 100)
    refined = {**ONE_CLICK, "box": [180, 100, 451, 300]}
    assert_masks(web.masks(), refined, BOX)
    name, png = web.download("Download the mask of Object 2")
    assert name == "cat-2.png"
    assert_masks([pixels_of(png)], BOX)


def test_clicks_land_on_the_same_pixel_when_zoomed(web, assert_masks):
    web.open(CAT)
    before = web.on_screen(220, 150), web.on_screen(230, 150)
    web.page.mouse.move(*before[0])
    for _ in range(3):
        web.page.mouse.wheel(0, -200)
    expect(web.button("Fit the photo")).to_have_text(re.compile(r"4\d\d%"))
    assert web.on_screen(220, 150) == pytest.approx(before[0], abs=3)
    web.page.mouse.dblclick(*web.on_screen(220.5, 150.5))
    assert_masks(web.masks(), ONE_CLICK)
    web.press("0")
    assert web.on_screen(230, 150) == before[1]


def test_the_keyboard_alone(web, assert_masks):
    # Playwright needs a moment to start catching these, and the key would come first.
    web.page.on("filechooser", lambda _: None)
    expect(web.button("Choose a photo")).to_be_visible()
    with web.page.expect_file_chooser() as chooser:
        web.press("o")
    chooser.value.set_files(CAT)
    web.wait_for_photo("cat.jpg")
    web.press("Space", *3 * ["Shift+ArrowRight"], *20 * ["ArrowUp"], "x", "Enter")
    web.press("b", *40 * ["ArrowLeft"], *30 * ["ArrowDown"], "Enter", "Enter", "Space", "Delete")
    clicks = {"points": [[225, 150], [228, 0]], "labels": [1, 0]}
    assert_masks(web.masks(), clicks, {"box": [0, 0, 229, 300]})


def test_touch_on_a_phone(visit, server, assert_masks):
    web = visit(server.url, **PHONE)
    web.open(CAT)
    web.swipe([web.on_screen(40, 30), web.on_screen(200, 180)])
    web.button("Keep").tap()
    web.page.touchscreen.tap(*web.on_screen(220.5, 150.5))
    web.page.get_by_label("Remove", exact=True).tap()
    web.page.touchscreen.tap(*web.on_screen(400.5, 40.5))
    assert_masks(web.masks(), BOX, TWO_CLICKS)

    picture = web.page.locator("#picture")
    width = picture.bounding_box()["width"]
    web.swipe([(150, 200), (120, 200)], [(210, 200), (240, 200)])
    assert picture.bounding_box()["width"] == pytest.approx(2 * width, rel=0.01)
    expect(web.rows).to_have_count(2)
    for name in ["Open photo", "Undo", "Keep", "Download COCO JSON"]:
        expect(web.button(name)).to_be_in_viewport(ratio=1)


def test_a_point_only_pair_gets_no_boxes(visit, build_dir, models, assert_masks):
    with serve(build_dir, "-m", models.point_only) as server:
        web = visit(server.url)
        web.open(CAT)
        expect(web.page.locator("#hint")).to_have_text("Click an object.")
        web.drag(*BOX["box"])
        web.press("b", "ArrowLeft", "ArrowUp", "b", "?")
        expect(web.page.get_by_text("Add a part")).to_be_visible()
        expect(web.page.get_by_text("Draw a box")).to_be_hidden()
        expect(web.rows).to_have_count(0)
        web.press("Escape")
        web.click(220, 150)
        assert_masks(web.masks(), ONE_CLICK, model=("-m", models.point_only))


def test_sam3_finds_what_the_server_does(visit, build_dir, models):
    with serve(build_dir, "-m", models.checkpoint.with_name("sam3")) as sam3:
        request = {"image": base64.b64encode(CAT.read_bytes()).decode(), "threshold": 0.1}
        (result,) = sam3.post("/predict", {**request, "prompts": ["cat"]}).json()["results"]
        areas = [found["mask_area"] for found in result["instances"] if found["mask_area"]]
        web = visit(sam3.url)
        web.open(CAT)
        web.page.get_by_label("Confidence").fill("0.1")
        web.page.get_by_label("What to find").fill("cat")
        web.press("Enter")
        expect(web.button("Refine cat").first).to_be_visible()
        masks = web.mask_files().values()
        assert [np.count_nonzero(mask) for mask in masks if mask.any()] == areas != []


def test_text_prompts_when_the_model_has_them(visit, server, assert_masks):
    request = {"image": base64.b64encode(CAT.read_bytes()).decode(), "mask_format": "rle"}
    results = server.post("/predict", {**request, "prompts": [BOX, ONE_CLICK]}).json()["results"]
    found = [result["instances"][0] for result in results]
    info = {**server.get("/info").json(), "prompt_kinds": ["points", "boxes", "text"]}
    asked = []

    def predict(route):
        body = route.request.post_data_json
        (prompt,) = body["prompts"]
        if not isinstance(prompt, str):
            return route.continue_()
        asked.append((prompt, body["threshold"]))
        route.fulfill(json={"results": [{"instances": found if prompt == "box" else []}]})

    web = visit(
        server.url, {"**/info": lambda route: route.fulfill(json=info), "**/predict": predict}
    )
    web.open(CAT)
    web.page.get_by_label("What to find").fill(MARKUP)
    web.press("Enter")
    expect(web.page.locator("#hint")).to_contain_text(f"Found no “{MARKUP}”")
    web.page.get_by_label("Confidence").fill("0.3")
    web.page.get_by_label("What to find").clear()
    web.press("b", "o", "x", "Enter")
    files = web.mask_files()
    assert asked == [(MARKUP, 0.5), ("box", 0.3)]
    assert list(files) == ["cat-1-box.png", "cat-2-box.png"]
    assert_masks(list(files.values()), BOX, ONE_CLICK)

    web.button("Refine box").first.click()
    web.click(220, 150)
    assert_masks(web.masks(), {**ONE_CLICK, "box": found[0]["box_xyxy"]}, ONE_CLICK)


def test_every_orientation_is_shown_as_the_server_reads_it(web, tmp_path):
    stored = Image.open(CAT).resize((64, 32))
    exif = Image.Exif()
    for suffix in ["jpg", "png", "webp"]:
        for orientation in range(1, 9):
            path = tmp_path / f"{orientation}.{suffix}"
            exif[0x0112] = orientation
            stored.save(path, exif=exif, lossless=True, subsampling=0)
            with web.page.expect_response("**/embed") as reply:
                web.open(path)
            upright = ImageOps.exif_transpose(Image.open(path))
            assert web.size == upright.size
            assert web.size == (reply.value.json()["width"], reply.value.json()["height"])
            np.testing.assert_allclose(web.shown_photo(), np.asarray(upright, int), atol=2)


def test_a_large_turned_photo_keeps_its_size(web, assert_masks, tmp_path):
    path = tmp_path / "large.jpg"
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(CAT).resize((5400, 3600), Image.Resampling.NEAREST).save(path, exif=exif)
    web.open(path)
    web.click(900, 4000)
    masks = web.masks()
    assert masks.shape == (1, 5400, 3600)
    assert web.last_prompt()["points"][0] == pytest.approx([900, 4000], abs=1)
    assert_masks(masks, web.last_prompt(), image=path)
    assert web.page.locator("#picture canvas").evaluate("c => c.width * c.height") <= 4096**2


def test_files_that_one_side_cannot_read(web, assert_masks, tmp_path):
    cat = Image.open(CAT).quantize()
    for suffix in ["gif", "png", "tiff"]:
        cat.save(tmp_path / f"cat.{suffix}")
    (tmp_path / "notes.txt").write_text("not a photo")
    (tmp_path / "cut.jpg").write_bytes(CAT.read_bytes()[:9000])

    web.choose(tmp_path / "cut.jpg")
    expect(web.problem).to_contain_text("damaged or incomplete")
    web.open(tmp_path / "cat.gif")
    web.click(220, 150)
    web.choose(tmp_path / "cat.tiff")
    expect(web.problem).to_contain_text("this browser cannot show it")
    web.choose(tmp_path / "notes.txt")
    expect(web.problem).to_contain_text("Cannot open notes.txt")
    assert_masks(web.masks(), ONE_CLICK, image=tmp_path / "cat.png")


def test_a_late_reply_does_not_replace_a_newer_one(visit, server, assert_masks):
    held = []
    web = visit(server.url, {"**/predict": lambda route: held.append(route)})
    web.open(CAT)
    for act in [
        lambda: web.drag(*BOX["box"]),
        lambda: (web.press("Enter"), web.click(220, 150)),
        lambda: web.click(400, 40, "right"),
    ]:
        with web.page.expect_request("**/predict"):
            act()
    expect(web.activity).to_have_text("Finding the object…")
    expect(web.button("Download masks")).to_be_disabled()
    for route in reversed(held):
        route.fulfill(response=route.fetch())
    assert_masks(web.masks(), BOX, TWO_CLICKS)


def test_a_forgotten_photo_is_sent_again(visit, server, assert_masks):
    web = visit(server.url)
    web.open(CAT)
    web.drag(*BOX["box"])
    web.masks()
    web.page.route("**/predict", lambda route: refuse(route, 404, "image_not_cached"), times=1)
    web.click(220, 150)
    assert_masks(web.masks(), {**BOX, **ONE_CLICK})
    assert len(web.sent("embed")) == 2


def test_a_server_that_keeps_nothing(visit, build_dir, models, assert_masks):
    with serve(build_dir, "-m", models.checkpoint, "--cache-mib", 0) as server:
        web = visit(server.url)
        web.open(CAT)
        web.click(220, 150)
        assert_masks(web.masks(), ONE_CLICK)
        web.click(400, 40, "right")
        assert_masks(web.masks(), TWO_CLICKS)
    assert len(web.sent("embed")) == 2


def test_a_server_that_is_loading_then_busy_then_away(visit, server, assert_masks):
    web = visit(server.url, {"**/info": lambda route: refuse(route, 503, "loading")})
    expect(web.page.get_by_text("The server is loading its model")).to_be_visible()
    web.page.unroute("**/info")
    web.open(CAT)

    web.page.clock.install()
    web.page.clock.pause_at(4e9)
    busy = {"Retry-After": "5"}
    web.page.route("**/predict", lambda route: refuse(route, 503, "full", headers=busy), times=1)
    web.drag(*BOX["box"])
    expect(web.activity).to_contain_text("The server is busy")
    web.page.route("**/predict", lambda route: route.abort(), times=1)
    web.page.clock.run_for(4900)
    expect(web.activity).to_contain_text("The server is busy")
    assert len(web.sent("predict")) == 1
    web.page.clock.run_for(100)

    expect(web.problem).to_have_text("The server cannot be reached.")
    expect(web.rows).to_contain_text("No answer")
    web.button("Try again").click()
    assert_masks(web.masks(), BOX)


def test_a_key_and_a_proxys_prefix(visit, build_dir, models, assert_masks):
    with serve(build_dir, "-m", models.checkpoint, env={"TAPETUM_API_KEY": "s3cret"}) as server:

        def proxy(route):
            route.continue_(url=route.request.url.replace("/tools/masks/", "/"))

        web = visit(f"{server.url}/tools/masks/", {"**/*": proxy})
        for key in ["wrong", "s3cret"]:
            expect(web.page.get_by_text("refused that key")).to_be_visible(visible=key != "wrong")
            web.page.get_by_label("API key").fill(key)
            web.press("Enter")
        expect(web.button("Choose a photo")).to_be_visible()
        web.page.reload()
        web.open(CAT)
        web.click(220, 150)
        assert_masks(web.masks(), ONE_CLICK)


def test_finding_everything(visit, server):
    # The miniature's masks pass no threshold.
    lenient = {"points_per_side": 2, "pred_iou_thresh": 0, "stability_score_thresh": 0}
    lenient["box_nms_thresh"] = 1

    def loosen(route):
        route.continue_(post_data=json.dumps({**route.request.post_data_json, **lenient}))

    web = visit(server.url, {"**/everything": loosen})
    web.open(CAT)
    web.button("Find everything").click()
    request = {"image": base64.b64encode(CAT.read_bytes()).decode(), "mask_format": "png"}
    results = server.post("/everything", {**request, **lenient}).json()["results"]
    expect(web.page.locator("#hint")).to_have_text(f"Found {len(results)}.")
    masks = [pixels_of(base64.b64decode(each["instances"][0]["mask_png"])) for each in results]
    assert len(masks) > 1 and np.array_equal(web.masks(), masks)
    web.button("Undo").click()
    expect(web.rows).to_have_count(0)


def test_text_stays_text(visit, server, tmp_path):
    info = {**server.get("/info").json(), "model": MARKUP}
    web = visit(server.url, {"**/info": lambda route: route.fulfill(json=info)})
    expect(web.page.locator("#model-name")).to_have_text(MARKUP)
    web.open(Path(shutil.copy(CAT, tmp_path / f"{MARKUP}.jpg")))
    name = f"../{MARKUP}"
    web.drag(*BOX["box"])
    web.name(0, name)
    web.drag(200, 100, 400, 280)
    expect(web.page.locator(".tag")).to_have_text(name)

    safe = "img-src-x-onerror-alert-1-é-猫"
    assert list(web.mask_files()) == [f"{safe}-1-{safe}.png", f"{safe}-2.png"]
    dataset = json.loads(web.download("Download COCO JSON")[1].decode("ascii"))
    assert dataset["categories"][0]["name"] == name
    assert dataset["images"][0]["file_name"] == f"{MARKUP}.jpg"

    web.page.route("**/predict", lambda route: refuse(route, 400, "bad_input", MARKUP))
    web.click(220, 150)
    expect(web.problem).to_have_text(f"{MARKUP}.")
    expect(web.page.locator("img[src=x]")).to_have_count(0)


def test_a_cloud_is_shown_from_above(visit, build_dir, models, tmp_path):
    cloud = tmp_path / "sweep.pcd.bin"
    np.random.default_rng(0).uniform(0, 4, (300, 5)).astype(np.float32).tofile(cloud)
    with serve(build_dir, "-m", models.checkpoint.parent / "ptv3") as running:
        web = visit(running.url)
        web.page.set_input_files("#file", cloud)
        expect(web.page.locator("#cloud-facts")).to_contain_text("300 points")
        expect(web.page.locator("#cloud-notes")).to_contain_text("fewer than “Fewest voxels”")
        web.page.get_by_label("Fewest voxels").fill("0")
        web.press("Tab")
        expect(web.page.locator("#cloud-notes")).to_be_hidden()
        assert sum(map(int, web.rows.locator(".count").all_inner_texts())) == 300
        expect(web.page.locator("#bev")).to_have_js_property("naturalWidth", 1200)


def test_a_drive_shows_the_commands_boxes(build_dir, models, visit, tapetum):
    folder, model = CAT.parent / "surround", models.checkpoint.parent / "bevformer"
    frames = sorted(folder.glob("*.json"))
    lines = tapetum("surround", *frames, "-m", model, "--json").stdout.splitlines()
    with serve(build_dir, "-m", model) as server:
        web = visit(server.url)
        web.choose(frames)
        expect(web.problem).to_contain_text("needs CAM_FRONT.png")
        web.choose([*reversed(frames), *folder.glob("*.png")])
        expect(web.page.locator("#frame-name")).to_contain_text("_next.json: with history")
        for index, line in enumerate(lines):
            web.page.locator("#frame").fill(str(index))
            scores = [f"{box['score']:.2f}" for box in json.loads(line)["detections"]]
            expect(web.page.locator("#boxes td:nth-child(2)")).to_have_text(scores)
        for picture in web.page.locator("#surround img").all():
            expect(picture).not_to_have_js_property("naturalWidth", 0)
