"""`eval` on Parquet from a stand-in hub must score as it does on the same pictures in a folder."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mock_hub import serving
from PIL import Image
from places import python, run

DATASET = "mattmdjaga/human_parsing_dataset"
PINNED = "db120bb5c18c146a8fbd2160f7575a288269fe7d"
EMPTY_ROW = 2


def cell(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return {"bytes": file.getvalue(), "path": None}


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file, row_group_size=3)
    return file.getvalue()


@pytest.fixture
def rows():
    generator = np.random.default_rng(1)
    made = []
    for index in range(12):
        labels = np.zeros((30, 40), np.uint8)
        labels[index : 18 + index, 3 : 15 + 2 * index] = 0 if index == EMPTY_ROW else 1 + index
        photo = generator.integers(0, 256, (30, 40, 3), np.uint8)
        made.append({"id": index, "mask": cell(labels), "image": cell(photo)})
    return made


@pytest.fixture
def hub(rows, tmp_path):
    files = {
        "README.md": b"A data set",
        "data/train-00000-of-00002-f3a663f7.parquet": parquet(rows[:7]),
        "data/train-00001-of-00002-74610e24.parquet": parquet(rows[7:]),
        "data/test-00000-of-00001-5e0c1a22.parquet": parquet(rows[:1]),
    }
    with serving(files, tmp_path / "home", PINNED) as server:
        yield server


@pytest.fixture
def evaluate(miniature, hub, tmp_path):
    def call(dataset, *flags, check=True):
        command = ("-m", "tapetum", "eval", "-m", miniature, "--dataset", dataset, *flags, "--json")
        done = python(*command, env=hub.env, cwd=tmp_path, check=check)
        return json.loads(done.stdout) if check else (done.returncode, done.stderr)

    return call


@pytest.mark.parametrize("order", [["--no-shuffle"], ["--seed", "3"]])
def test_winmls_command_scores_as_a_folder_does(evaluate, hub, rows, tmp_path, order):
    for kind in ("image", "mask"):
        (tmp_path / "set" / kind).mkdir(parents=True)
        for row in rows:
            (tmp_path / "set" / kind / f"{row['id']:02}.png").write_bytes(row[kind]["bytes"])
    flags = ["--samples", "5", *order, "--no-streaming", "--column", "prompt_mode=point"]
    pinned = [DATASET, "--dataset-revision", PINNED, "--split", "train", *flags]

    report = evaluate(*pinned)
    assert report["metrics"] == evaluate("set", *flags)["metrics"]
    assert report["metrics"]["num_samples"] == 5 and report["metrics"]["mIoU"] > 0
    facts = [report["dataset"][key] for key in ("revision", "format", "split", "objects")]
    assert facts == [PINNED, "parquet", "train", 12]
    prefix = f"/datasets/{DATASET}/resolve/{PINNED}/data/train-"
    assert [path.startswith(prefix) for path in hub.downloads()] == [True, True]

    hub.requests.clear()
    assert evaluate(*pinned)["metrics"] == report["metrics"]
    assert hub.requests == []


def test_a_branch_is_resolved_and_then_works_offline(evaluate, hub):
    code, message = evaluate(DATASET, "--split", "test", "--offline", check=False)
    assert (code, hub.requests) == (2, []) and "use it once while online" in message
    online = evaluate(DATASET, "--split", "test")
    assert online["dataset"]["revision"] == PINNED
    assert evaluate(DATASET, "--split", "test", "--offline") == online


def test_bad_rows_fail_alone(evaluate, rows, tmp_path):
    rows[0]["image"] = {"bytes": b"not a picture", "path": None}
    rows[1]["mask"] = {"bytes": None, "path": "mask.png"}
    rows[3]["image"] = None
    rows[4]["mask"] = cell(np.tri(40, 30, dtype=np.uint8))
    renamed = [{"left": row["image"], "right": row["mask"]} for row in rows]
    (tmp_path / "rows.parquet").write_bytes(parquet(renamed))
    report = evaluate("rows.parquet", "--no-shuffle")
    assert [failure["sample"] for failure in report["failures"]] == ["row 0", "row 1", "row 3"]
    assert "has no picture in the column 'right'" in report["failures"][1]["error"]
    assert (report["metrics"]["num_samples"], report["metrics"]["num_skipped"]) == (8, 1)


@pytest.mark.parametrize(
    ("flags", "words", "downloads"),
    [
        ([], "has no split 'validation'; give --split one of 'test', 'train'", 0),
        (["--split", "train", "--column", "mask_column=id"], "pictures are: mask, image", 1),
    ],
)
def test_a_mistake_is_named_early(evaluate, hub, flags, words, downloads):
    code, message = evaluate(DATASET, *flags, check=False)
    assert (code, len(hub.downloads())) == (2, downloads) and words in message


def test_a_damaged_file_is_named(evaluate, rows, tmp_path):
    (tmp_path / "cut.parquet").write_bytes(parquet(rows)[:-9])
    code, message = evaluate("cut.parquet", check=False)
    assert code == 2 and message.startswith("error: cannot read 'cut.parquet': ")


def test_without_the_extra_it_says_what_to_install(native_command, hub, tmp_path):
    hidden = "import sys; sys.modules['pyarrow'] = None; import tapetum.__main__ as m; m.main()"
    options = {"env": hub.env, "cwd": tmp_path, "check": False}
    message = python("-c", hidden, "eval", "--dataset", DATASET, **options).stderr
    assert "pip install pyarrow" in message
    assert run(native_command, "eval", "--dataset", DATASET, **options).stderr == message
    assert hub.requests == []
