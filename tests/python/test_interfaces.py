"""Nothing that was public has gone or changed its name. interfaces/ says how to pin additions."""

import pytest
from interfaces import KINDS, current, lost, pinned
from interfaces.cpp_api import facts_in
from interfaces.python_api import call_facts
from places import run

# Accepted for the sake of other tools' scripts, and left out of the help.
RECIPE_FLAGS = "--quant --quantize --optimize --analyze --no-rebuild --no-use-cache"
UNLISTED = {
    "config": RECIPE_FLAGS,
    "build": RECIPE_FLAGS + " --output-dir x",
    "perf": "--memory",
    "eval": "--shuffle --no-streaming",
    "compare": "--shuffle --no-streaming",
    "pull": "--with-weights",
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_pinned_fact_holds(kind, miniature):
    now = current(kind, miniature.parent)
    assert pinned(kind)
    assert lost(pinned(kind), now) == {}


@pytest.mark.parametrize("command", UNLISTED)
def test_unlisted_flags_are_still_known(native_command, command):
    done = run(native_command, command, *UNLISTED[command].split(), "--unknown", check=False)
    assert "unexpected argument '--unknown'" in done.stderr


def test_python_pins_let_additions_pass_and_nothing_else():
    before = call_facts(lambda image, box=None: None)
    assert before <= call_facts(lambda image, box=None, more=1: None)
    for broken in (
        lambda image: None,
        lambda photo, box=None: None,
        lambda image, more=1, box=None: None,
        lambda image, box=None, *, more: None,
    ):
        assert not before <= call_facts(broken)


def test_cpp_pins_let_additions_pass_and_nothing_else():
    header = "struct A { int x = 1; B f(const C& c, D d = {}) const; };"

    def breaks(old, new):
        return bool(lost(facts_in(header), facts_in(header.replace(old, new))))

    assert not breaks("= {})", "= {}, E e = {})") and not breaks(" };", " int y; void g(); };")
    assert breaks("int x", "int y; int x") and breaks(" = {}", "") and breaks("B f", "B g")
    assert breaks("C&", "E&") and breaks("B f", "private: B f")
