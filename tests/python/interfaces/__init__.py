"""What users rely on, as facts about each subject: a command, a document, a function, a type.

The .txt files here pin them, a subject to a line. test_interfaces.py fails if a pinned fact no
longer holds, so additions pass as they are. To pin those too, run this in tests/python:

    PYTHONPATH=../../build/python:../full python -m interfaces
"""

import importlib
from pathlib import Path

KINDS = ("flags", "documents", "python_api", "cpp_api")


def path_of(kind):
    return Path(__file__).with_name(f"{kind}.txt")


def pinned(kind):
    lines = (line.partition(": ") for line in path_of(kind).read_text().splitlines())
    return {subject: set(facts.split()) for subject, _, facts in lines}


def current(kind, models):
    return importlib.import_module(f"{__name__}.{kind}").now(models)


def lost(pins, now):
    gone = {subject: facts - now.get(subject, set()) for subject, facts in pins.items()}
    return {subject: facts for subject, facts in gone.items() if facts}
