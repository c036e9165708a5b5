from approvals.proposals import money_moved
from approvals.proposals.models import Proposal
from audit import sql
from audit.proof.statuses import ENDINGS, FINAL, Status

FINAL_STATES = [
    ("succeeded", False, None, True, True),
    ("succeeded", True, None, True, True),
    ("succeeded", False, False, False, False),
    ("failed", True, None, False, True),
    ("failed", False, None, False, False),
    ("failed", False, True, True, True),
    *((status.value, False, None, False, False) for status in sorted(ENDINGS)),
]


def test_python_and_sql_agree_on_each_final_state(console):
    statement = (
        f"SELECT {money_moved.IS_CERTAIN_SQL}, {money_moved.IS_POSSIBLE_THOUGH_FINAL_SQL} IS TRUE"
        " FROM (VALUES (%s::text, %s::boolean, %s::boolean)) proposal(status, self_reported, booked_as_paid)"
    )
    for status, self_reported, booked, certain, possible in FINAL_STATES:
        proposal = Proposal(status=status, self_reported=self_reported, booked_as_paid=booked)
        assert (money_moved.is_certain(status, booked), money_moved.is_possible(proposal)) == (certain, possible)
        assert sql.rows(statement, status, self_reported, booked) == [(certain, possible)]


def test_money_may_move_until_a_proposal_is_final():
    for status in set(Status) - FINAL:
        assert money_moved.is_possible(Proposal(status=status))
        assert not money_moved.is_certain(status)
