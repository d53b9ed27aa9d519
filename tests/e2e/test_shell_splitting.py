"""What bash and dash really start, against what `explain run` lists. The programs are stubs."""

import os
import random
import shlex
import shutil

import pytest

pytestmark = pytest.mark.once
SEED = int(os.environ.get("ULTARI_TEST_SEED", 2))
ROUNDS = 250
# One write for each call, so that those of a pipeline do not mix.
STUB = "#!/bin/dash\nIFS='\x1f'\nset -- \"${0##*/}\" \"$@\"\nprintf '%s\\036' \"$*\" >>{root}/log\n"
TOOLS = ["bash", "dash", "env", "nice", "timeout", "xargs", "find"]

NAMES = ["p", "q", "'p'", '"q"', "\\p", "p''", "q\\\n"]
WORDS = ["a", "-b", "'c d'", '"e;f"', "g\\ h", "''", "i#j", "k=l", '"\\"\\a\\$"', "'$(p)'", "\\`",
         "m~1", "{}", "fi", "}", "2", "'\n'", '"n\\\no"', "\\\\", "'\\'", "한", "!", "a]", '"$"']
PREFIXES = ["CI=1 ", "A='b c' ", ">f ", "2>&1 ", "env ", "env -u A B=1 ", "nice -n 1 ", "command ",
            "timeout -s TERM 9 ", "! ", "env -- nice "]
SUFFIXES = [" >f", ">>f", " 2>&1", " <&0", " >|f", " 3<>f", " >&2"]
FORMS = ["@; @", "@ && @", "! p || @", "@ | @", "@\n@", "p & @", "( @ )", "{ @; }", "p # ' q\n@",
         "p &&\n@", "if @; then @; else @; fi", "case a in b) @;; (c|a) @;; esac",
         "p <<E; @\nq '\nE\n@", "p <<-'E'\n$(q)\n\tE\n@", "dash -c %", "bash -ec % a"]
UNSURE = ['x=$( @\n)', ': "$( @\n)"', ": ${x:-$( @\n)}", ": `p a`", "eval %", "( trap % EXIT )",
          "for x in a; do @; done", ": <<E\n$(q a)\nE\n@", ": $((1 << 2))\n@", "xargs p a",
          "find . -prune -exec q a \\;", "dash <<'F'\nq a\nF\n@",
          "( . /dev/stdin ) <<'F'\nq b\nF\n@", "echo q c | { p; dash; }; @",
          'eval "$(echo q d)"; @']
# Damage could make these endless.
LOOPS = ["until @; p; do q; done", "while ! p; do q; done; @", "( w() { q a; }; w )"]
NOISE = [*"'\"\\`$#;&|()<>{}![]=~*- \t\n\r2", "\\\n", "<<", "$(", "&>", ";;", "time ", "E", " p "]


def make_script(rng, forms, depth):
    if depth == 0 or rng.random() < 0.15:
        words = [rng.choice(NAMES), *rng.choices(WORDS, k=rng.randrange(4))]
        return (rng.choice(PREFIXES) * (rng.random() < 0.3) + " ".join(words)
                + rng.choice(SUFFIXES) * (rng.random() < 0.3))
    fill = {"@": str, "%": shlex.quote}
    return "".join(fill[mark](make_script(rng, forms, depth - 1)) if mark in fill else mark
                   for mark in rng.choice(forms))


def damage(rng, script):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(script) + 1)
        script = script[:at] + rng.choice([*NOISE, ""]) + script[at + rng.randrange(2):]
    return script


@pytest.fixture(params=["bash", "dash"])
def compare(request, box):
    """Gives the calls that the shell made and that were not listed, all calls, and the doubt."""
    for name in "pq":
        box.write(f"outside/{name}", STUB).chmod(0o755)
    for name in TOOLS:
        box.symlink(f"outside/{name}", shutil.which(name))

    def run(script):
        log = box.write("log", "")
        argv = [request.param, "-c", "--", script]
        box.call(*argv, env={"PATH": box.outside})
        calls = [call.split("\x1f") for call in os.fsdecode(log.read_bytes()).split("\x1e")[:-1]]
        answer = box.json("explain", "--json", "run", "--", *argv)
        return [call for call in calls if call not in answer["commands"]], calls, answer["unknown"]

    return run


def test_every_command_of_a_well_formed_script_is_listed(compare):
    rng = random.Random(SEED)
    started = understood = 0
    for _ in range(ROUNDS):
        script = make_script(rng, FORMS + UNSURE + LOOPS, 2)
        missed, calls, unknown = compare(script)
        assert not missed, script
        started += bool(calls)
        understood += not unknown
    assert started > ROUNDS * 0.8 and understood > ROUNDS * 0.15


def test_whatever_a_damaged_script_starts_is_listed_or_unknown(compare):
    rng = random.Random(SEED)
    checked = 0
    for _ in range(ROUNDS):
        script = damage(rng, make_script(rng, FORMS, rng.randrange(3)))
        missed, calls, unknown = compare(script)
        assert unknown or not missed, script
        checked += bool(calls) and not unknown
    assert checked > ROUNDS * 0.15
