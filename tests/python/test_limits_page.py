"""docs/limits.md states each figure of src/base/limits.h, in the row that it belongs to."""

import re

import pytest
from places import ROOT

# How a row begins, and its limits in the order that it gives them.
ROWS = {
    "A photo": "MostImagePixels LongestImageSide MostImageFileBytes MostJpegScans",
    "Prompts": "MostPrompts MostPhrases MostMaskBytes",
    "One prompt": "MostPointsPerPrompt MostExamples MostPhraseBytes MostInstances",
    "A cloud": "MostCloudPoints MostCloudBytes LongestCloudRecord LongestCloudLine "
    "MostUnnamedColumns",
    "Camera streams": "MostStreams LongestStreamId",
    "A recipe": "MostSettingsBytes",
    "A `tt-model": "MostSettingsBytes MostManifestValues DeepestManifest MostManifestText",
    "A model's": "MostConfigBytes",
    "Any other JSON": "MostJsonBytes DeepestJson",
    "YOLO": "MostYoloFileBytes MostYoloClasses",
    "A Parquet": "MostParquetRows",
    "An ONNX": "MostOnnxNodes MostOnnxAttributes DeepestOnnxNesting MostUnfoldedOnnxBytes "
    "LargestInputSize",
    "A PyTorch": "MostPickledObjects MostPickledAxes LongestPickledName",
    "A tokenizer": "MostVocabularyBytes",
    "A tensor |": "MostTensorElements",
    "Threads": "MostThreads",
    "Timed runs": "MostTimedRuns",
    "A request": "LongestHttpHead MostValuesInRequest",
    "A form": "MostFormParts LongestPartHead LongestPartName",
    "Its masks": "MostMaskImages MostDrawnImages MostMasksWithLogits",
    "A request's cloud": "MostServedPoints",
    "`/everything`": "MostServedPointsPerSide",
    "A tensor in": "MostTensorValuesInReply",
    "Label Studio": "LongestLabelConfig",
}
HEADER = (ROOT / "src/base/limits.h").read_text().replace("'", "")
LIMITS = {
    name: int(number) << int(shift or 0)
    for name, number, shift in re.findall(r"k(\w+) = (?:\w+\{)?(\d+)\}?(?: << (\d+))?;", HEADER)
}
UNITS = {"": 1, "million": 10**6, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def figures_in(text):
    text = text.replace("2⁴⁸", str(1 << 48))
    found = re.findall(r"\b(\d[\d,]*)(?: (million|[KMG]iB))?", text)
    return [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in found]


def test_every_limit_has_a_row():
    assert len(LIMITS) == HEADER.count("constexpr")
    assert set(" ".join(ROWS.values()).split()) == set(LIMITS)


@pytest.mark.parametrize("start", ROWS)
def test_a_row_gives_its_limits(start):
    lines = (ROOT / "docs/limits.md").read_text().splitlines()
    row = next(line for line in lines if line.startswith(f"| {start}"))
    expected = [LIMITS[name] for name in ROWS[start].split()]
    assert figures_in(row.split("|")[2])[: len(expected)] == expected
