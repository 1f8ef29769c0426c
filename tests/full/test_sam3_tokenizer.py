"""Our CLIP tokenizer against OpenCLIP's, on generated text in many scripts."""

import functools
import gzip
import json
import random
import subprocess
import unicodedata

import ftfy
import pytest
from sam3_oracle import clip_tokenizer
from sam3_weights import MERGES, VOCABULARY
from tokenizers import Tokenizer, models

SCRIPTS = {
    "ASCII": (0x20, 0x7E),
    "Latin": (0xC0, 0x17F),
    "Vietnamese": (0x1EA0, 0x1EF9),
    "Greek": (0x386, 0x3CE),
    "Cyrillic": (0x400, 0x45F),
    "Armenian": (0x531, 0x587),
    "Hebrew": (0x5B0, 0x5EA),
    "Arabic": (0x620, 0x669),
    "Devanagari": (0x900, 0x97F),
    "Tamil": (0xB82, 0xBFA),
    "Thai": (0xE01, 0xE5B),
    "Georgian": (0x10A0, 0x10FF),
    "Ethiopic": (0x1200, 0x137C),
    "punctuation": (0x2000, 0x2064),
    "numerals": (0x2150, 0x2189),
    "kana": (0x3041, 0x30FF),
    "Han": (0x4E00, 0x9FA5),
    "Hangul": (0xAC00, 0xD7A3),
    "full width": (0xFF01, 0xFFEE),
    "emoji": (0x1F300, 0x1F64F),
}
PIECES = [
    "'s",
    "\u2019S",
    "'ll",
    "n't",
    " ",
    "  ",
    "\t",
    "\n",
    "\u00a0",
    "\u3000",
    "\ufeff",
    "e\u0301",
]
PIECES += ["&amp;", "&amp;amp;", "&eacute;", "&#233;", "&#x1F600;", "ﬁ", "ĳ", "İ", "ΟΣ", "ẞ", "42"]
PIECES += ["!(", "“", "-", "<start_of_text>", "<END_OF_TEXT>"]


@pytest.fixture(scope="module")
def theirs():
    return clip_tokenizer()


@pytest.fixture
def encode(build_dir, tmp_path):
    def run(texts, vocabulary=VOCABULARY):
        (tmp_path / "texts.json").write_text(json.dumps(texts))
        command = [build_dir / "src/models/sam3/trace_sam3", "tokens", vocabulary]
        return json.loads(subprocess.check_output([*command, tmp_path / "texts.json"]))

    return run


def generated_texts(words, count):
    chance = random.Random(0)
    alphabets = [
        [chr(code) for code in range(first, last + 1) if unicodedata.category(chr(code)) != "Cn"]
        for first, last in SCRIPTS.values()
    ]
    makers = [
        lambda: "".join(chance.choices(chance.choice(alphabets), k=chance.randint(1, 7))) + " ",
        lambda: chance.choice([str.upper, str.title, str])(chance.choice(words)),
        lambda: chance.choice(PIECES),
    ]
    for _ in range(count):
        yield "".join(chance.choice(makers)() for _ in range(chance.randint(1, 7)))


def test_generated_texts(theirs, encode, monkeypatch):
    # We do not guess at mojibake in part of a text, which ftfy finds in 0.1% of these, wrongly.
    whole_only = functools.partial(ftfy.fix_text, decode_inconsistent_utf8=False, explain=True)
    monkeypatch.setattr(ftfy, "fix_text", whole_only)
    words = [theirs.decode([token]) for token in range(512, 49406)]
    texts = list(generated_texts([word for word in words if "\ufffd" not in word], 6000))
    differing = [
        text for text, ids in zip(texts, encode(texts), strict=True) if ids != theirs.encode(text)
    ]
    assert differing == []


def test_utf8_that_was_read_as_windows_1252(theirs, encode):
    meant = ["café table", "dog\u2019s bowl", "Straße", "кот", "señal de tráfico", "猫"]
    texts = [text.encode().decode("cp1252") for text in meant]
    assert encode(texts) == [theirs.encode(text) for text in texts] == encode(meant)


def test_tokenizer_json_gives_the_same(theirs, encode, tmp_path):
    lines = gzip.decompress(VOCABULARY.read_bytes()).decode().split("\n")[1 : MERGES + 1]
    merges = [tuple(line.split()) for line in lines]
    Tokenizer(models.BPE(theirs.encoder, merges)).save(str(tmp_path / "tokenizer.json"))
    texts = ["A  Red car", "dog's 42 toys!", "café", "猫"]
    assert encode(texts, tmp_path / "tokenizer.json") == [theirs.encode(text) for text in texts]
