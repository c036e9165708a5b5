import pytest
from django.core.management import call_command

from approvals import verifier
from approvals.demo import policies
from approvals.policy import examples
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from audit import bundle, keys
from tests.support.clients import tool_call

STARTER = policies.read("coding-agent")


def bash(command):
    return tool_call({"command": command}, tool="Bash")


def test_reads_go_through_the_rest_is_held_and_the_destructive_has_a_warning(console, agent, reviewer):
    console.adopt(STARTER.source)
    bodies = [bash("git status"), tool_call({"file_path": "a"}, tool="Read"), bash("npm test"), bash("rm -r build")]
    read, by_tool, held, destructive, other = (agent.propose(each) for each in [*bodies, tool_call({"command": "ls"})])

    assert [each["status"] for each in (read, by_tool)] == ["authorized"] * 2
    assert [each["status"] for each in (held, destructive, other)] == ["proposal"] * 3
    assert agent.act(read, "claim").status_code == 200
    assert "npm is not on the list of programs that only read" in reviewer.page(held)
    assert '<li class="warn">' not in reviewer.page(held) + reviewer.page(other)
    assert reviewer.page(destructive).count('<li class="warn">') == 1
    assert "deletes folders with all that is in them, which cannot be undone" in reviewer.page(destructive)
    for each in (read, held, destructive):
        call_command("replay", each["id"])
        verifier.verify_bundle(bundle.build(each["id"]), keys.log_signer().verifier_key)


def test_a_reviewer_is_told_of_danger_under_any_policy(agent, reviewer):
    assert "This command discards uncommitted work" in reviewer.page(agent.propose(bash("git reset --hard")))


def test_a_policys_cases_get_the_facts_from_the_command():
    case = "- {name: a, action: tool.call, parameters: {tool: Bash, arguments: {command: %s}}, needs: %s}\n"
    cases = case % ("ls", "no person") + case % ("make", "1 reviewer")
    assert [each.failures for each in examples.run(STARTER, cases)] == [[], []]


def test_a_misspelt_effect_is_refused():
    with pytest.raises(ConfigError) as refusal:
        Policy(STARTER.source.replace('"irreversible" in', '"irreversable" in'))
    assert "never has irreversable" in refusal.value.messages[0]
