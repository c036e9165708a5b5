import pytest

from tests.support.clients import refused, tool_call
from tests.support.console import client

NOT_NUMBERS = ["x", "-1", "1.5", "%00", "9" * 19, "9" * 5000]


def test_a_bad_number_in_an_address_is_refused_by_name(console):
    for given in NOT_NUMBERS:
        assert refused(client().get(f"/log/consistency?old=0&new={given}"), 422, "invalid")["field"] == "new"
        response = console.compliance.get(f"/timeline?before={given}")
        assert (response.status_code, "before: This must be a whole number" in response.text) == (422, True)
    assert refused(client().get("/log/consistency?old=1&new=0"), 422, "invalid")["field"] == "old"


@pytest.mark.parametrize("given", ["x", "%00"])
def test_a_page_falls_back_on_its_defaults(console, agent, reviewer, given):
    proposal = agent.propose(tool_call())
    assert proposal["id"] in reviewer.page(f"/?show={given}")
    assert proposal["fingerprint"] in reviewer.page(f"/proposals/{proposal['id']}?seen={given}&shown={given}")
    assert 'aria-current="true">30 days' in console.compliance.page(
        f"/timeline/oversight?days={given}&currency={given}"
    )
