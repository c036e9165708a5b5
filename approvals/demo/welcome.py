"""What the demo prints once it is running."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

_WELCOME = """
Countersign is running at {url}

1. Open an invitation and create a passkey. Each link works once; after that, sign in.

{invitations}

2. Propose a payment, as the agent:

curl {url}/api/v1/proposals \\
  -H 'Authorization: Bearer {agent_token}' \\
  -H "Idempotency-Key: $(date +%s)" \\
  -d '{{"status": "proposal", "action": "payment.transfer",
       "parameters": {{"amount": "1250.00", "currency": "EUR", "reference": "Invoice 2027-014",
                      "payee": {{"name": "Example Supplies GmbH", "iban": "DE89 3704 0044 0532 0130 00"}}}}}}'

3. Approve it in the inbox, and see it arrive {where}

{gateways}The log's verifier key is {verifier_key}
Everything is kept in {directory}. Ctrl-C stops the demo."""
_GATEWAYS = """\
4. Point an MCP client here, with the header 'Authorization: Bearer {agent_token}':

{addresses}
"""


def text(access: dict[str, Any], directory: Path, sandbox_bank: str, gateways: Sequence[str] = ()) -> str:
    invitations = "\n".join(f"   {handle:<11} {link}" for handle, link in access["invitations"].items())
    where = f"at your endpoint, signed with the secret in {directory / 'secrets/bank'}"
    if sandbox_bank:
        where = f"in the sandbox bank's ledger: {sandbox_bank}"
    addresses = "".join(f"   {access['url']}/mcp/{name}\n" for name in gateways)
    access = access | {"gateways": _GATEWAYS.format(addresses=addresses, **access) if gateways else ""}
    return _WELCOME.format_map(access | {"invitations": invitations, "where": where, "directory": directory})
