"""The package's names, and how each may be called: "2:name" by place and "name" by keyword."""

import dis
import importlib.util
import inspect
import re
import sys
from unittest import mock

import tapetum
import tapetum.asgi
import tapetum.ros

# Users build these; the rest come from models, bags and functions.
BUILT = {"CameraImage", "PointCloud", "Session", "asgi.App", "ros.Bag", "ros.Clouds", "ros.Samples"}
INTERNAL_BASES = {"ABC", "Frames"}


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


def ray_module():
    """A copy of tapetum.ray for its signatures alone, so that Ray need not be installed."""
    spec = importlib.util.find_spec("tapetum.ray")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.dict(sys.modules, dict.fromkeys(["ray", "ray.data"], mock.Mock())):
        spec.loader.exec_module(module)
    return module


def facts_of(name, thing):
    if inspect.isroutine(thing):
        yield f"{name}()", call_facts(thing)
    elif not inspect.isclass(thing):
        yield name, {f"is({type(thing).__name__})"}
    else:
        bases = {base.__name__ for base in thing.__mro__[1:-1]} - INTERNAL_BASES
        yield name, members_of(thing) | {f"is({base})" for base in bases if base[0] != "_"}
        if name in BUILT:
            yield f"{name}()", call_facts(thing)
        for member in members_of(thing):
            if inspect.isroutine(method := getattr(thing, member, None)) and callable(method):
                yield f"{name}.{member}()", call_facts(method)


def now(_models):
    facts = {}
    for module in (tapetum, tapetum.asgi, ray_module(), tapetum.ros):
        facts[module.__name__] = set(module.__all__)
        for name in module.__all__:
            subject = f"{module.__name__}.{name}".removeprefix("tapetum.")
            facts.update(facts_of(subject, getattr(module, name)))
    return facts
