"""The policy of a new demo: a starter, which is any file in starters/, or a file of the user's."""

from pathlib import Path

from approvals.demo.ownership import CannotStart
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError

DEFAULT = "payments"
STARTERS = {path.stem: path for path in sorted(Path(__file__).with_name("starters").glob("*.yaml"))}


def read(name_or_path: str) -> Policy:
    """A starter's name wins over a file of that name, which ./NAME reaches."""
    path = STARTERS.get(name_or_path) or Path(name_or_path).expanduser()
    try:
        return Policy.draft(path.read_text(encoding="utf-8-sig"))
    except ConfigError as mistakes:
        raise CannotStart("\n".join(f"{path}, {message}" for message in mistakes.messages)) from None
    except UnicodeDecodeError:
        raise CannotStart(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        starters = ", ".join(STARTERS)
        raise CannotStart(
            f"{path} cannot be read: {error.strerror}. --policy takes a file, or one of: {starters}."
        ) from None
