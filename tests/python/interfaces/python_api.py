"""The package's names, and how each may be called: "2:name" by place and "name" by keyword."""

import dis
import inspect
import re

import tapetum


def call_facts(function):
    parameters = inspect.signature(function).parameters.values()
    facts, needed = set(), []
    for place, one in enumerate(parameters):
        if options := re.fullmatch(r"Unpack\[(\w+)\]", str(one.annotation)):
            facts |= vars(inspect.getmodule(function))[options[1]].__optional_keys__
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) or one.name == "self":
            continue
        if one.kind != one.KEYWORD_ONLY:
            facts.add(f"{place}:{one.name}")
        if one.default is one.empty:
            needed.append(one.name)
        elif isinstance(one.default, str | int | float):
            facts.add(f"{one.name}={one.default!r}".replace(" ", ""))
        if one.kind != one.POSITIONAL_ONLY:
            facts.add(one.name)
    return facts | {f"needs({','.join(needed)})"}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("tapetum")


def members_of(kind):
    ours = [base for base in kind.__mro__ if is_ours(base)]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    for base in ours:
        for method in filter(inspect.isfunction, vars(base).values()):
            steps = dis.get_instructions(method)
            names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    protocols = {"__call__", "__enter__", "__len__", "__iter__", "__getitem__", "__array__"}
    return {name for name in names if not name.startswith("_") or name in protocols}


def now(_models):
    facts = {"tapetum": set(tapetum.__all__)}
    for name in tapetum.__all__:
        thing = getattr(tapetum, name)
        if not inspect.isclass(thing):
            facts[f"{name}()"] = call_facts(thing)
            continue
        bases = {f"is({base.__name__})" for base in thing.__mro__[1:-1] if base.__name__[0] != "_"}
        facts[name] = members_of(thing) | bases
        # Users build these; the rest come from models.
        if name in ("CameraImage", "PointCloud", "Session"):
            facts[f"{name}()"] = call_facts(thing)
        for member in members_of(thing):
            if inspect.isroutine(method := getattr(thing, member, None)) and callable(method):
                facts[f"{name}.{member}()"] = call_facts(method)
    return facts
