"""The public headers' declarations, read from their text. A function gives a fact for each number
of arguments that it takes, and a field one with its place, on which braced lists rely."""

import re
from collections import defaultdict

from places import ROOT

KIND = re.compile(r"(namespace|class|struct|enum class) ([\w:]+)")
CALL = re.compile(r"(.*?(?:operator\(\)|operator[^\w(]+|\w))\((.*?)\)([\w\s&]*)(?:[:=].*)?$", re.S)


def split_list(text):
    """At the commas that no bracket encloses."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "(<{") - (letter in ")>}")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def squeezed(text):
    return re.sub(r"\s+", "", re.sub(r"(?<=\w)\s+(?=\w)", "~", text))


def take_block(text):
    """What lies within the braces that `text` starts with, and what follows them."""
    depth = 0
    for place, letter in enumerate(text):
        depth += (letter == "{") - (letter == "}")
        if depth == 0:
            return text[1:place], text[place + 1 :]
    raise ValueError(f"unbalanced braces in {text[:40]}")


def declarations(text):
    """Each statement, with the block that ends it if there is one."""
    while match := re.match(r"((?:[^;{(]|\((?:[^()]|\([^()]*\))*\))*)([;{])", text):
        block, rest = take_block(text[match.start(2) :]) if match[2] == "{" else ("", None)
        yield match[1].strip(), block
        text = text[match.end() :] if rest is None else rest


def function_facts(head, parameters, tail):
    parameters = split_list(parameters)
    types = [re.sub(r"\s*\w+\s*(=.*)?$", "", one, flags=re.S) for one in parameters]
    counts = range(sum("=" not in one for one in parameters), len(types) + 1)
    return {squeezed(f"{head}({','.join(types[:count])}){tail}") for count in counts}


def note_scope(facts, scope, text):
    access, fields = "public", 0
    for head, block in declarations(text):
        if label := re.match(r"(public|protected|private):\s*(.*)", head, re.S):
            access, head = label.groups()
        if access != "public":
            continue
        kind, call = KIND.match(head), CALL.match(head)
        if kind and kind[1] == "namespace":
            note_scope(facts, kind[2], block)
        elif kind and block:
            facts[scope].add(squeezed(head))
            if kind[1] == "enum class":
                facts[kind[2]] |= set(map(squeezed, split_list(block)))
            else:
                note_scope(facts, kind[2], block)
        elif call and "std::function<" not in call[1]:
            facts[scope] |= function_facts(*call.groups())
        elif head.startswith(("using ", "inline ", "static ")):
            facts[scope].add(squeezed(head))
        elif head and not kind and not head.startswith("friend "):
            facts[scope].add(f"{fields}:{squeezed(head.partition('=')[0])}")
            fields += 1


def facts_in(header):
    facts = defaultdict(set)
    note_scope(facts, "", re.sub(r"//.*|^#.*|TAPETUM_API ", "", header, flags=re.M))
    return facts


def now(_models):
    return facts_in("".join(path.read_text() for path in (ROOT / "include/tapetum").glob("*.h")))
