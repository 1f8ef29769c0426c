"""Uses Tapetum in one process with libraries that bring their own codecs, TLS and threads.

The arguments are a SAM, and the modules in the order to import them. It runs in a `workplace`.
"""

import importlib
import io
import ssl
import sys

modules = {name: importlib.import_module(name) for name in sys.argv[2:]}
cv2, ort, tapetum, torch = (modules[name] for name in ("cv2", "onnxruntime", "tapetum", "torch"))
np = importlib.import_module("numpy")
pillow = importlib.import_module("PIL.Image")

assert ssl.create_default_context().verify_mode == ssl.CERT_REQUIRED
sam = tapetum.Sam.from_pretrained(sys.argv[1])
click = {"points": torch.tensor([[220, 150]])}
bgr = cv2.imread("cat.jpg")
expected = sam(bgr[:, :, ::-1], **click)
for extension in (".png", ".jpg", ".webp", ".tiff"):
    contents = cv2.imencode(extension, bgr)[1]
    theirs = cv2.imdecode(contents, cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(sam(contents.tobytes(), **click).image, theirs), extension
assert np.array_equal(pillow.open(io.BytesIO(expected._repr_png_())), expected.plot())

tensor = torch.from_numpy(expected.image.copy()).permute(2, 0, 1)
for image in (tensor, (tensor / 255).requires_grad_(), (tensor / 255).half()[None]):
    assert torch.equal(torch.from_numpy(sam(image, **click).masks), torch.tensor(expected.masks))
rough = sam((tensor / 255).bfloat16(), **click).image
assert np.abs(rough.astype(int) - expected.image).max() <= 1
assert sam(tensor[:, :5, :3], points=[1, 1]).masks.shape == (1, 5, 3)

x = torch.rand(400, 400) @ torch.rand(400, 3) / 100
ours = tapetum.Session("model.onnx").run({"x": x})["y"]
theirs = ort.InferenceSession("model.onnx").run(None, {"x": x.numpy()})[0]
np.testing.assert_allclose(ours, theirs, atol=1e-6)
np.testing.assert_allclose(ours, x.softmax(1).numpy(), atol=1e-6)
print("together")
