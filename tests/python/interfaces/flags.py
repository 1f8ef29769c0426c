"""Each command's flags, as its help lists them. One that takes a value ends in "="."""

import re

from places import BUILD, run


def flags_in(page):
    found = re.findall(r"^  (?:[A-Z]+,)?(-[-\w,]+)( \S)?", page, re.M)
    return {name + "=" * bool(value) for names, value in found for name in names.split(",")}


def now(_models):
    overview = run(BUILD / "tapetum", "--help").stdout
    facts = {"tapetum": flags_in(overview)}
    for command in re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.M):
        facts[command] = flags_in(run(BUILD / "tapetum", command, "--help").stdout)
    return facts
