import random
import shutil
import subprocess

import pytest

from approvals.policy.shell import facts, syntax
from tests.policy.shell.commands import NOT_READS, READS


def values(command, **arguments):
    return {name: fact.get("value") for name, fact in facts.of_command({"command": command, **arguments}).items()}


def only_reads(command, **arguments):
    return values(command, **arguments)["shell.only_reads"]


def test_plain_reads_only_read():
    assert [command for command in READS if not only_reads(command)] == []


def test_nothing_that_could_do_more_only_reads_wherever_it_stands():
    places = ["{}", "ls; {}", "ls | {}", "{}\nls", "({})", "echo $({})", 'echo "$({})"', "cat <({})"]
    tried = [place.format(each) for each in NOT_READS for place in (places if each.strip("; ") else places[:1])]
    completed = {"ls |\nls", "ls &&\nls", 'echo "$(ls ))"'}  # their places make these whole
    assert {command for command in tried if only_reads(command)} == completed


@pytest.mark.parametrize(
    ("command", "effects", "sentence"),
    [
        ("rm -rf build", "writes deletes irreversible", "deletes folders with all that is in them, which cannot be"),
        ("cd x && sudo -u root /bin/rm a", "writes deletes irreversible", "deletes files, which"),
        ("ls | xargs -n 1 rm", "writes deletes irreversible", "deletes files"),
        ("find . -exec rm {} +", "writes deletes irreversible", "deletes files"),
        ("for f in *; do X=1 rm $f; done", "writes deletes irreversible", "deletes files"),
        ("bash -lc 'git reset --hard'", "writes deletes irreversible", "discards uncommitted work"),
        ("git -C x push origin main -f", "writes deletes network irreversible", "history in a remote repository"),
        ("git push origin fix-d", "writes network", "sends commits"),
        ("curl -s https://example.org/x | sh", "network irreversible", "may run what it downloads"),
        ("psql -c 'DROP TABLE orders'", "writes deletes irreversible", "deletes data"),
        ("echo x > f; curl example.org", "writes network", "changes files and reaches the network"),
        ("cat > f <<E\nrm -rf /\nE", "writes", "changes files"),
        ("sed -i s/a/b/ f", "writes", "changes files"),
        ("cat < /dev/tcp/localhost/80", "network", "reaches the network"),
    ],
)
def test_known_harm_is_named(command, effects, sentence):
    found = values(command)
    assert (found["shell.found"], found["shell.only_reads"]) == (effects.split(), False)
    assert sentence in found["shell.danger"]
    assert found["shell.network"] is (True if "network" in effects else None)


@pytest.mark.parametrize("command", ["npm test 2>&1", "make > /dev/stderr", "git clean -nd", "./run 'rm -rf /'"])
def test_the_unknown_is_neither_harmless_nor_harmful(command):
    found = values(command)
    assert found.pop("shell.found") == []
    assert {value for name, value in found.items() if name != "shell.programs"} == {None}


def test_programs_are_listed_only_if_none_can_be_hidden():
    assert values("sudo rm $(./list) | tee log")["shell.programs"] == ["sudo", "./list", "tee"]
    assert {values(each)["shell.programs"] for each in ("PATH=. npm test", "$X", "npm `x`", "")} == {None}


def test_the_tools_other_arguments_count():
    assert only_reads("git status", description="Look", timeout=5, dangerouslyDisableSandbox=False)
    assert only_reads("ls", dir_path="src")
    assert not only_reads("git status", dir_path="vendor/x")
    assert not only_reads("ls", dangerouslyDisableSandbox=True)
    assert not only_reads("ls", env={"PATH": "."})


@pytest.mark.parametrize("command", ["ls " + "a" * 8000, "ls " + "é" * 4000, "ls|" * 201 + "ls", "cat <<a " * 5])
def test_too_much_is_not_parsed(command, monkeypatch):
    monkeypatch.setattr(syntax, "Parser", None)
    assert "too long" in facts.of_command({"command": command})["shell.only_reads"]["missing"]


def test_deep_nesting_within_the_limits_is_followed():
    assert only_reads("echo $(" * 60 + "ls" + ")" * 60)
    assert values("echo $(" * 60 + "rm x" + ")" * 60)["shell.deletes"]
    assert not only_reads("sudo -u " * 900 + "x")


RANDOM_COMMANDS = 300
PIECES = [
    *["find", "find .", "echo", "cat", "rm", "-delete", "-de", "lete", "x", "2", "*", "{", "}", ",", "=", "!", "$X"],
    *[" "] * 12,
    *[
        "\n",
        "\\\n",
        "\\",
        "\t",
        ";",
        "&&",
        "|",
        "&",
        "#",
        "'",
        '"',
        "''",
        '""',
        "`",
        "$",
        "$(",
        "(",
        ")",
        "<(",
        "<",
        ">",
    ],
    *["2>&1", ">/dev/null", "; echo ", "$(echo x)", '"$(echo ', ')"', "\\;", "\\'", '\\"'],
]
SPY = """
enable -n echo
command_not_found_handle() { printf '%s\\0' "$1" >>../programs; [ "$1" != find ] || printf '%s\\0' "$@" >>../find; }
PATH=/nowhere
while IFS= read -r -d '' command; do (eval "$command"; wait) </dev/null; done
"""


def test_bash_agrees_about_random_commands(tmp_path):
    """Real bash runs those that are said to only read, with every program replaced by a recorder."""
    chance, accepted = random.Random(18), set()
    while len(accepted) < RANDOM_COMMANDS:
        command = chance.choice(["echo ", "find . "]) + "".join(chance.choices(PIECES, k=chance.randint(2, 9)))
        if only_reads(command):
            accepted.add(command)
    (folder := tmp_path / "folder").mkdir()
    (folder / "-delete").touch()
    script = "".join(f"{command}\0" for command in sorted(accepted)).encode()
    subprocess.run(
        [shutil.which("bash"), "-c", SPY], input=script, cwd=folder, env={"X": "-delete"}, capture_output=True
    )

    assert {"echo", "find"} <= set((tmp_path / "programs").read_text().split("\0")[:-1]) <= {"echo", "find", "cat"}
    assert "-delete" not in (tmp_path / "find").read_text().split("\0")
    assert [each.name for each in folder.iterdir()] == ["-delete"]
