"""Exports a SAM checkpoint with Optimum. Usage: with_optimum.py CHECKPOINT FOLDER"""

import sys
from importlib.metadata import version

import transformers
from optimum.exporters import onnx

checkpoint, folder = sys.argv[1:]
# Our own tests check the result.
settings = {"task": "feature-extraction", "batch_size": 1, "do_validation": False}
if version("optimum").startswith("1."):
    onnx.main_export(checkpoint, folder, opset=13, **settings)
else:
    model = transformers.SamModel.from_pretrained(checkpoint, attn_implementation="eager")
    onnx.onnx_export_from_model(model.eval(), folder, **settings)
