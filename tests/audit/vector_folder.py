"""A folder of test vectors. Each file is put before our verifier as it is written."""

import io
import json
import re
from contextlib import redirect_stdout

from tests.audit.evidence import key
from tests.audit.test_format_page import run

# The step of docs/formats.md that each of the verifier's errors belongs to.
_STEPS = {
    12: "permission",
    11: "witness|cosignature|had seen it by",
    1: "checkpoint|order of the log|not where it belongs|cut short",
    10: "that the console signed|attestation",
    9: "policy (demands|cannot|was adopted|does|allows)|another policy|recorded facts|The recorded|needs a signature"
    "|definition of the tool|an allowance|An allowance",
    2: "format|know|canonical|altered|is missing|left out|no entry names",
    3: "another key|handed over|must begin|no erasure|no restore",
    4: "registered before",
    6: "did not belong|had no role|does not verify|RP ID|signed says (re|ab|ap)|for another console|not over|statement",
    7: "quorum|cites|had expired|denied it|neither an agent|authorized by policy",
    8: "executor|mode|claimed it|another attempt",
    5: "cannot become|had ended|twice|proposer|owner|names another|assessment|follows an entry|not those of",
}


class VectorFolder:
    def __init__(self, path):
        self.path, self._index = path, []
        path.mkdir(parents=True, exist_ok=True)
        for stale in (*path.glob("good-*"), *path.glob("bad-*")):
            stale.unlink()

    def text(self, name, text):
        (self.path / name).write_text(text, "utf-8")
        return name

    def good(self, name, evidence, **options):
        case = {"file": self._write(f"good-{name}", evidence), "verifies": True, **options}
        status, said = self._verify(case)
        assert status == 0, (case, said)
        self._index.append(case)

    def bad(self, name, evidence, error, **options):
        case = {"file": self._write(f"bad-{name}", evidence), "verifies": False, **options}
        status, said = self._verify(case)
        assert (status, bool(re.search(error, said))) == (1, True), (case, said)
        step = next(step for step, errors in _STEPS.items() if re.search(errors, said))
        self._index.append(case | {"step": step, "error": error})

    def close(self):
        self.text("index.json", "[\n" + ",\n".join(map(json.dumps, self._index)) + "\n]\n")

    def _write(self, name, evidence):
        if isinstance(evidence, dict):
            suffix, text = ".json", json.dumps(evidence, ensure_ascii=False) + "\n"
        else:
            suffix, text = ".jsonl", "".join(line.decode().rstrip() + "\n" for line in evidence)
        name = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
        names = (f"{name}{f'-{number}' if number > 1 else ''}{suffix}" for number in range(1, 100))
        return self.text(next(each for each in names if not (self.path / each).exists()), text)

    def _verify(self, case):
        self.text("key.txt", f"{key()}\n")
        with redirect_stdout(said := io.TextIOWrapper(io.BytesIO(), "utf-8")):
            status = run(self.path, case)
        said.seek(0)
        return status, said.read()
