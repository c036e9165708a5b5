import json

from approvals.review import notes
from tests.audit.evidence import agents_copy, findings, proven
from tests.oversight.support import tables_with


def write(person, proposal, text):
    return person.submit(f"/proposals/{proposal['id']}/notes", note=text)


def test_colleagues_read_a_note_and_the_agent_does_not(console, agent, reviewer):
    proposal = agent.propose()
    assert write(reviewer, proposal, "I rang <b>them</b> about zebras").status_code == 200
    assert "I rang &lt;b&gt;them" in console.second.page(proposal)
    assert agent.status(proposal) == "proposal"
    reviewer.approve(proposal)
    evidence = agents_copy(agent, proposal)
    assert "was met" in findings(evidence)
    assert "zebras" not in json.dumps([evidence, agent.read(proposal)])


def test_a_note_has_limits(agent, reviewer, monkeypatch):
    proposal = agent.propose()
    for text in (" ", "x" * 2001, "a\x00b"):
        assert write(reviewer, proposal, text).status_code == 422
    monkeypatch.setattr(notes, "MAX_NOTES", 1)
    assert [write(reviewer, proposal, "Fine").status_code for _ in range(2)] == [200, 409]


def test_a_note_is_erased_with_its_proposal_or_its_writer(console, agent, reviewer):
    erased, kept = agent.propose(), agent.propose()
    write(console.second, erased, "About zebras")
    write(reviewer, kept, "About okapis")
    console.second.decide("reject", erased)
    console.admin.ask("remove_person", person=reviewer.id)
    console.countersign(console.admin.ask("erase_proposal", proposal=erased["id"], reason="They asked for it"))
    console.countersign(console.admin.ask("erase_person", person=reviewer.id, reason="They asked for it"))

    assert not tables_with("zebras", "okapis")
    assert "This note was erased" in console.second.page(kept)
    assert write(console.second, erased, "More").status_code == 409
    proven(kept)
