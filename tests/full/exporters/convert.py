"""Passes each graph in a folder through a tool. Usage: convert.py TOOL SOURCE FOLDER"""

import sys
from pathlib import Path

import onnx
import onnxruntime


def fold(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = target
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def slim(source, target):
    import onnxslim

    onnxslim.slim(source, target)


def halve(source, target):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


TOOLS = {"folded": fold, "slim": slim, "fp16": halve}

tool, source_folder, folder = sys.argv[1:]
for graph in Path(source_folder).glob("*.onnx"):
    TOOLS[tool](str(graph), str(Path(folder) / graph.name))
