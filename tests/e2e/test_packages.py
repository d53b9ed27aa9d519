"""What users install: the .deb, the tarball, and `meson install` from a clone."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import CHECKOUT, internet as support
from support.internet import PAGE, program

pytestmark = pytest.mark.once
internet = support.internet
BUILD = Path(os.environ.get("ULTARI_BUILD", CHECKOUT / "build"))


def call(*argv, **options):
    result = subprocess.run(argv, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="session")
def packages(share):
    """Built once, whichever worker comes first."""
    if not shutil.which("dpkg-deb"):
        pytest.skip("dpkg is not installed")
    share("packaged", lambda: call(CHECKOUT / "scripts/package"))
    return BUILD / "packages"


def from_deb(box, packages):
    root = box.mkdir("installed")
    call("dpkg", f"--root={root}", "--force-depends,not-root,bad-path", "--log=/dev/null",
         "--install", *packages.glob("*.deb"))
    return root / "usr"


def from_tarball(box, packages):
    call("tar", "-C", box.mkdir("unpacked"), "-xf", *packages.glob("*.tar.gz"))
    [tree] = (box.root / "unpacked").iterdir()
    return tree.rename(box.root / "moved elsewhere")


def from_clone(box, _):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    clone, prefix = box.root / "clone", box.root / "prefix"
    call("git", "-c", "safe.directory=*", "clone", "-q", CHECKOUT.as_uri(), clone)
    call("meson", "setup", f"--prefix={prefix}", "build", cwd=clone)
    call("meson", "install", "-C", "build", cwd=clone)
    shutil.rmtree(clone)
    return prefix


@pytest.fixture
def prefix(box, packages):
    return from_tarball(box, packages)


@pytest.mark.parametrize("install", [from_deb, from_tarball,
                                     pytest.param(from_clone, marks=pytest.mark.slow)])
def test_an_installed_ultari_enforces_an_allow_list(box, internet, packages, install):
    box.binary = install(box, packages) / "bin/ultari"
    internet.allow("allowed.test")
    assert box.run("curl", "-sf", "https://allowed.test/page").stdout == PAGE
    refused = box.run("curl", "-sf", "https://other.test/page")
    assert refused.returncode != 0 and "host:other.test" in refused.stderr


def test_a_command_cannot_replace_the_installed_proxy(box, prefix):
    box.binary = prefix / "bin/ultari"
    result = box.sh("touch share/new && echo wrote; echo >libexec/ultari/ultari-proxy",
                    flags=["-s", "workspace-write"], cwd=prefix.name)
    assert result.stdout == "wrote\n" and result.returncode != 0


@pytest.mark.slow
def test_lintian_accepts_the_deb(packages):
    call(program("lintian"), "--allow-root", "--fail-on", "error,warning", *packages.glob("*.deb"))


@pytest.mark.parametrize("path", ["bin/ultari", "libexec/ultari/ultari-proxy",
                                  "libexec/ultari/ultari-reviewer"])
def test_the_programs_are_hardened(path):
    facts = call("readelf", "-W", "--file-header", "--segments", "--dynamic", "--syms",
                 BUILD / Path(path).name)
    if "__asan_init" in facts or "__tsan_init" in facts:
        pytest.skip("this is a build with a sanitizer")
    for sign in (r"Type: +DYN", r"GNU_RELRO", r"BIND_NOW", r"GNU_STACK.* RW +0x",
                 r"__stack_chk_fail", r"__\w*printf_chk"):
        assert re.search(sign, facts), sign
    assert "RWE" not in facts and "TEXTREL" not in facts


def test_every_command_has_a_manual_page(box, prefix):
    known = re.findall(r"&(\w+)_command", (CHECKOUT / "src/cli/main.c").read_text())
    pages = [f"man1/ultari-{name.replace('_', '-')}.1" for name in known]
    assert len(pages) > 20
    for page in [*pages, "man1/ultari.1", "man5/ultari-configuration.5"]:
        shown = box.call(program("groff"), "-t", "-k", "-man", "-ww", "-Tutf8", "-P-cbou",
                         prefix / "share/man" / page)
        assert "ultari" in shown.stdout and not shown.stderr, page
    assert "--sandbox MODE" in box.call("groff", "-man", "-Tutf8", "-P-cbou",
                                        prefix / "share/man" / pages[0]).stdout


COMPLETERS = {
    "bash": ("bash-completion/completions/ultari",
             '. "$1"; read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ultari; '
             'printf "%s\\n" "${COMPREPLY[@]}"', ["bash"]),
    "fish": ("fish/vendor_completions.d/ultari.fish", "source $argv[1]; complete -C $argv[2]", []),
    "zsh": ("zsh/site-functions", """zmodload zsh/zpty; zpty z zsh -f
            zpty -w z "fpath=(${(q)1} \\$fpath); autoload compinit; compinit -uD"
            zpty -w z "echo START''ED: $2 #"; zpty -r z line '*STARTED*'
            zpty -w z "ultari() { echo GOT \\$@ E''ND }"; zpty -w z "$2"$'\\t'
            zpty -r z line '*GOT*END*'; echo ${line##*GOT}""", ["zsh"]),
}


@pytest.mark.parametrize("shell", COMPLETERS)
@pytest.mark.parametrize("typed, word", [
    ("ultari appr", "approvals"), ("ultari run --wai", "--wait-for-approval"),
    ("ultari run -s work", "workspace-write"), ("ultari approvals li", "list")])
def test_completion(box, prefix, shell, typed, word):
    path, script, name = COMPLETERS[shell]
    result = box.call(program(shell), "-c", script, *name, prefix / "share" / path, typed)
    assert word in result.stdout.split(), result


def test_the_schema_agrees_with_ultari(box, prefix):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((prefix / "share/ultari/config.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    entry = 'default_permissions = "a"\n[permissions.a.filesystem]\n"/x" = '
    for text, valid in [('model = "any"\nsandbox_mode = "read-only"', True),
                        ('sandbox_mode = "readonly"', False), ("[ultari]\nwach = 1", False),
                        (entry + '"deny"', True), (entry + '"no"', False),
                        ("[sandbox_workspace_write]\nnetwork_access = 1", False)]:
        box.config(text)
        assert jsonschema.Draft7Validator(schema).is_valid(tomllib.loads(text)) == valid, text
        assert (box.ultari("status").returncode == 0) == valid, text
