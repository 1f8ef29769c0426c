"""The Debian package, unpacked outside the checkout: the command, its papers and the library."""

import re
import shlex
import shutil

import pytest
from places import EXAMPLES, ROOT, assert_shows_the_cat, run, snippets

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-deb"):
        pytest.skip("only Debian's family can make a .deb")
    env = {"TAPETUM_DIST": tmp_path_factory.mktemp("dist")}
    return run(ROOT / "scripts" / "dist", "deb", env=env, timeout=3600).stdout.strip()


@pytest.fixture(scope="module")
def usr(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", deb, root)
    return root / "usr"


def test_the_command_segments_a_photo(deb, usr, workplace):
    needs = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert all(name in needs for name in ("ca-certificates", "libcurl4", "libjpeg", "libhwy"))
    flags = ("--point", "220,150", "-o", "mask.png")
    run(usr / "bin" / "tapetum", "segment", "cat.jpg", *flags, cwd=workplace)
    assert_shows_the_cat(workplace / "mask.png")


def test_find_package(usr, workplace):
    (project,) = snippets("docs/cpp.md", "cmake")
    program = snippets("docs/cpp.md", "cpp")[0]
    assert program == (EXAMPLES / "segment.cpp").read_text() and program.count("\n") <= 10
    (workplace / "CMakeLists.txt").write_text(project)
    (workplace / "segment.cpp").write_text(program)
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={usr}", cwd=workplace)
    run("cmake", "--build", "build", cwd=workplace)
    run("build/segment", cwd=workplace)
    assert_shows_the_cat(workplace / "mask.png")


@pytest.fixture
def compile_and_run(usr, workplace):
    (description,) = usr.rglob("tapetum.pc")
    env = {"PKG_CONFIG_PATH": description.parent, "LD_LIBRARY_PATH": description.parents[1]}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "tapetum", env=env).stdout)

    def call(source, **variables):
        strict = ("-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
        run("c++", *strict, source, *flags, "-o", "program", cwd=workplace)
        return run("./program", env=env | variables, cwd=workplace).stdout

    return call


def test_refine_through_pkg_config(compile_and_run):
    before, after = map(int, re.findall(r"\d+", compile_and_run(EXAMPLES / "refine.cpp")))
    assert 30_000 < after < before < 70_000


def test_the_pages_snippets_run_in_order(compile_and_run, workplace, miniature):
    body = "".join(snippets("docs/cpp.md", "cpp")[1:])
    includes = "#include <tapetum/tapetum.h>\n#include <iostream>\n"
    (workplace / "page.cpp").write_text(f"{includes}int main() {{\n{body}}}\n")
    printed = compile_and_run("page.cpp", SAM_WEIGHTS_DIR=miniature)
    assert "0.665" in printed and "is outside the 451x300 image" in printed


def test_the_library_exports_only_its_api(usr):
    (library,) = usr.rglob("libtapetum.so")
    symbols = run("nm", "-DCj", "--defined-only", library).stdout.splitlines()
    assert len(symbols) > 30
    assert [name for name in symbols if not re.match(r"([a-z ]+ for )?tapetum::v1::", name)] == []


def test_the_manual_page_has_every_command_and_flag(usr):
    source = run("gzip", "-dc", usr / "share/man/man1/tapetum.1.gz").stdout
    (usr / "page").write_text(source)
    done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", usr / "page")
    assert done.stderr == ""
    overview = run(usr / "bin/tapetum", "--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.M)
    assert "segment" in commands
    for command in commands:
        section = done.stdout.partition(f"\n   tapetum {command} [OPTIONS]")[2].split("[OPTIONS]")[
            0
        ]
        for flag in re.findall(r"--[a-z-]+", run(usr / "bin/tapetum", command, "--help").stdout):
            assert flag in section, f"{command} {flag}"


COMPLETIONS = [("seg", ["segment"]), ("segment a.jpg --prom", ["--prompts"]), ("sys --po", [])]


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_bash_completes(usr, typed, offered):
    press_tab = (
        'source "$0"; COMP_WORDS=(tapetum "$@") COMP_CWORD=$#; _tapetum; echo ${COMPREPLY[*]}'
    )
    definition = usr / "share/bash-completion/completions/tapetum"
    assert run("bash", "-c", press_tab, definition, *typed.split()).stdout.split() == offered


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_fish_completes(usr, typed, offered):
    press_tab = 'source $argv[1]; complete -C "tapetum $argv[2]" | cut -f1'
    definition = usr / "share/fish/vendor_completions.d/tapetum.fish"
    assert run("fish", "-N", "-c", press_tab, definition, typed).stdout.split() == offered


ZSH_AT_A_TERMINAL = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath+=($1); autoload compinit; compinit -Du; tapetum() { echo got:\$*:done }"
zpty -w shell "tapetum seg"$'\t'"a.jpg --prom"$'\t'"p.json"
zpty -r shell seen '*got:s*:done*'
print -r -- $seen
"""


def test_zsh_completes(usr):
    done = run("zsh", "-fc", ZSH_AT_A_TERMINAL, "zsh", usr / "share/zsh/vendor-completions")
    assert "got:segment a.jpg --prompts p.json:done" in done.stdout
