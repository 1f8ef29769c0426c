"""Uses the web page in Chromium as a person would, in the photo's own pixels."""

import base64
import io
import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

HAND_OVER = """([kind, name, data]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
  const init = {bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer};
  document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, init));
}"""
PIXELS_INSIDE = """(path, [width, height]) => {
  const context = document.createElement("canvas").getContext("2d");
  const shape = new Path2D(path.getAttribute("d"));
  const rule = getComputedStyle(path).fillRule;
  return Array.from({length: width * height}, (_, i) =>
    Number(context.isPointInPath(shape, (i % width) + 0.5, Math.floor(i / width) + 0.5, rule))
  ).join("");
}"""


def pixels_of(png):
    return np.asarray(Image.open(io.BytesIO(png)))


class WebPage:
    def __init__(self, page):
        self.page = page
        self.size = None
        self.faults = []
        """Uncaught exceptions, and whatever the security policy blocked."""
        self.requests = []
        self.addresses = []
        """As the page gave them, before any interception."""
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note_violation)
        page.on("request", self._note_request)
        self.rows = page.get_by_role("listitem")
        self.problem = page.locator("#problem-text")
        self.activity = page.locator("#activity")

    def _note_request(self, request):
        self.requests.append(request)
        self.addresses.append(request.url)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, path):
        self.page.locator("#file").set_input_files(path)

    def hand_over(self, kind, path):
        """`kind` is "drop" or "paste"."""
        expect(self.button("Open photo")).to_be_visible()
        data = base64.b64encode(path.read_bytes()).decode()
        self.page.evaluate(HAND_OVER, [kind, path.name, data])

    def wait_for_photo(self, name):
        expect(self.page.locator("#file-name")).to_have_text(name)
        self.size = tuple(map(int, self.page.locator("#file-size").text_content().split("\u00d7")))

    def open(self, path):
        self.choose(path)
        self.wait_for_photo(path.name)

    def on_screen(self, x, y):
        picture = self.page.locator("#picture").bounding_box()
        scale = picture["width"] / self.size[0]
        return picture["x"] + x * scale, picture["y"] + y * scale

    def click(self, x, y, button="left"):
        self.page.mouse.click(*self.on_screen(x + 0.5, y + 0.5), button=button)

    def drag(self, x0, y0, x1, y1):
        mouse = self.page.mouse
        mouse.move(*self.on_screen(x0, y0))
        mouse.down()
        mouse.move(*self.on_screen(x1, y1), steps=2)
        mouse.up()

    def swipe(self, *fingers):
        """Each finger is the places, on the screen, where it lands and where it lifts."""
        session = self.page.context.new_cdp_session(self.page)
        for kind, step in [("touchStart", 0), ("touchMove", 1)]:
            points = [{"x": finger[step][0], "y": finger[step][1]} for finger in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def name(self, row, text):
        field = self.rows.nth(row).get_by_role("textbox")
        field.fill(text)
        field.press("Enter")

    def download(self, name):
        """A file's name and bytes. Its button is enabled once every object has its mask."""
        with self.page.expect_download() as started:
            self.button(name).click()
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def mask_files(self):
        name, data = self.download("Download masks")
        if name.endswith(".png"):
            return {name: pixels_of(data)}
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: pixels_of(archive.read(name)) for name in archive.namelist()}

    def masks(self):
        return np.stack(list(self.mask_files().values()))

    def drawn_mask(self, selector):
        """255 for the pixels whose centres the outline encloses."""
        digits = self.page.locator(selector).evaluate(PIXELS_INSIDE, self.size)
        return 255 * (np.frombuffer(digits.encode(), np.uint8) - ord("0")).reshape(self.size[::-1])

    def shown_photo(self):
        address = self.page.locator("#picture canvas").evaluate("canvas => canvas.toDataURL()")
        return pixels_of(base64.b64decode(address.split(",")[1]))[..., :3]

    def sent(self, route):
        return [request for request in self.requests if request.url.endswith(f"/{route}")]

    def last_prompt(self):
        return json.loads(self.sent("predict")[-1].post_data)["prompts"][0]
