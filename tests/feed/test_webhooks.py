import json
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from approvals.feed import addresses, deliveries, tasks
from approvals.feed.deliveries import RETRY_SECONDS
from approvals.identity import agents
from approvals.identity.models import Token
from audit import state
from audit.log import record_alarms
from tests.client.support import examples
from tests.support.clients import ok, refused
from tests.support.console import intruder
from tests.support.demo import eventually
from tests.support.target import DRIP, DROP, HANG, Target


def allow(text):
    state.path(addresses.FILE).write_text(text)


def add(agent, url):
    return ok(agent.post("/webhooks", {"url": url}), 201)


def log(agent, webhook, **query):
    return ok(agent.http.get(f"/api/v1/webhooks/{webhook['id']}/deliveries", params=query))["deliveries"]


def deliver():
    """What the worker does, until nothing is due."""
    tasks.remove_lapsed_webhooks.run()
    while due := deliveries.due_webhooks():
        for webhook_id in due:
            tasks.deliver_webhook.run(webhook_id)
            record_alarms()


@pytest.fixture
def webhook(agent, target):
    allow(examples("webhooks.md", "yaml")[0])
    agent.propose()
    return add(agent, target.url)


def test_own_changes_from_now_on_arrive_signed_and_in_order(console, agent, target, webhook, capsys):
    assert ok(agent.post("/webhooks", {"url": target.url})) == webhook
    console.add_agent().propose()
    ok(agent.act(proposal := agent.propose(), "withdraw"))
    deliver(), deliver()

    for headers, body in target.orders:
        exec(examples("webhooks.md")[0], {"secret": webhook["secret"], "headers": headers, "body": body})
    assert capsys.readouterr().out == f"proposal.proposal {proposal['id']}\nproposal.withdrawn {proposal['id']}\n"
    newest, _ = log(agent, webhook, state="delivered")
    assert (newest["message"], newest["change"]) == (headers["webhook-id"], json.loads(body)["data"])


@pytest.mark.parametrize("answer", [(500, {}), (307, {}), DROP])
def test_it_retries_gives_up_and_redelivers(agent, target, webhook, later, answer):
    target.on_order = answer
    agent.propose()
    for number, seconds in enumerate([*RETRY_SECONDS, 10**6], 1):
        deliver(), deliver()
        assert len(target.orders) == number
        later(seconds=seconds)
    [failed] = log(agent, webhook, state="failed")
    assert [each["status"] for each in failed["attempts"]] == [None if answer == DROP else answer[0]] * number

    target.on_order = (204, b"")
    ok(agent.post(f"/webhooks/{webhook['id']}/deliveries/{failed['number']}/redeliver"))
    deliver()
    assert log(agent, webhook)[0]["state"] == "delivered"
    assert {headers["webhook-id"] for headers, _ in target.orders} == {failed["message"]}
    later(days=31)
    deliveries.delete_old()
    assert log(agent, webhook) == []


def test_a_later_success_does_not_hide_a_delivery_that_is_failing(console, agent, target, webhook):
    target.on_order, working = DROP, target.on_order
    agent.propose()
    deliver()
    target.on_order = working
    agent.propose()
    deliver()
    assert {each["state"] for each in log(agent, webhook)} == {"pending", "delivered"}
    page = console.admin.page("/webhooks")
    assert ("Retrying" in page, "Delivered" in page) == (True, False)


def test_an_endpoint_that_drips_its_answer_is_cut_off(agent, target, webhook, monkeypatch):
    monkeypatch.setattr("approvals.feed.transport.ANSWER_SECONDS", 0.3)
    target.on_order = DRIP
    agent.propose()
    deliveries.deliver(webhook["id"])
    [delivery] = log(agent, webhook)
    assert [attempt["error"] for attempt in delivery["attempts"]] == ["No answer came in 0.3 seconds."]


def test_a_dead_endpoint_delays_no_other(agent, target, webhook):
    target.on_order, sound = HANG, Target()
    sound_webhook = add(agent, sound.url)
    agent.propose()
    stuck = threading.Thread(target=deliveries.deliver, args=(webhook["id"],), daemon=True)
    stuck.start()
    eventually(lambda: target.orders)
    agent.propose()
    deliveries.deliver(sound_webhook["id"])
    assert len(sound.orders) == 2
    assert stuck.is_alive()
    target.close()
    stuck.join()
    sound.close()


def test_a_worker_that_dies_while_it_posts_loses_nothing(agent, target, webhook, later):
    agent.propose()
    assert deliveries._lease_batch(webhook["id"])
    deliver()
    assert not target.orders
    later(minutes=3)
    deliver()
    assert [each["state"] for each in log(agent, webhook)] == ["delivered"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_unless_allowed(agent, target, host):
    problem = refused(agent.post("/webhooks", {"url": target.url.replace("127.0.0.1", host)}), 422, "invalid")
    assert "private" in problem["detail"]


@pytest.mark.parametrize(("settings", "error"), [("", "is private"), ("allow_private: [127.0.0.300]", "line 1")])
def test_a_name_is_judged_at_each_delivery(agent, target, later, settings, error):
    allow("allow_private: [127.0.0.1]")
    webhook = add(agent, target.url.replace("127.0.0.1", "localhost"))
    allow(settings)
    agent.propose()
    deliver()
    assert (target.orders, error in log(agent, webhook)[0]["attempts"][0]["error"]) == ([], True)

    allow("allow_private: [127.0.0.1]")
    later(seconds=5)
    deliver()
    assert target.orders[0][0]["Host"].startswith("localhost:")


def test_an_address_that_was_changed_with_sql_gets_nothing(console, agent, target, webhook):
    with intruder() as database:
        database.execute("UPDATE feed_webhook SET url = url || '/other'")
    agent.propose()
    deliver()
    assert target.orders == []
    refused(agent.post(f"/webhooks/{webhook['id']}/remove"), 409, "alarm")


def test_a_410_removes_it(console, agent, target, webhook):
    target.on_order = (410, {})
    agent.propose(), agent.propose()
    deliver()
    assert (len(target.orders), ok(agent.http.get("/api/v1/webhooks"))) == (1, {"webhooks": []})
    assert [each["state"] for each in log(agent, webhook)] == ["failed"] * 2
    assert [kind for kind in console.kinds() if "webhook" in kind] == ["webhook.added", "webhook.removed"]


def test_it_belongs_to_one_agent_who_has_five_at_most(console, agent, target, webhook):
    other = console.add_agent()
    refused(other.post(f"/webhooks/{webhook['id']}/remove"), 404, "not_found")
    refused(other.http.get(f"/api/v1/webhooks/{webhook['id']}/deliveries"), 404, "not_found")
    for number in range(4):
        add(agent, f"{target.url}/{number}")
    refused(agent.post("/webhooks", {"url": f"{target.url}/more"}), 409, "too_many_webhooks")


def test_overseers_read_the_log_and_administrators_act(console, agent, target, webhook):
    target.on_order = (500, {})
    agent.propose()
    deliver()
    path = f"/webhooks/{webhook['id']}"
    assert (path in console.compliance.page("/webhooks"), console.reviewer.get(path).status_code) == (True, 403)
    assert "HTTP 500" in console.compliance.page(path)
    assert console.compliance.submit(f"{path}/remove").status_code == 403

    console.admin.submit(f"{path}/deliveries/{log(agent, webhook)[0]['number']}/redeliver")
    deliver()
    console.admin.submit(f"{path}/remove")
    agent.propose()
    deliver()
    assert (len(target.orders), console.last_event().kind.name) == (2, "proposal.submitted")


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("127.0.0.1", None)])
def test_a_certificate_is_checked_against_the_name(agent, target, tmp_path, monkeypatch, host, status):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = builder.sign(key, SHA256()).public_bytes(Encoding.PEM)
    (path := tmp_path / "pem").write_bytes(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(path)
    target._server.socket = context.wrap_socket(target._server.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))

    allow("allow_private: [127.0.0.1]")
    webhook = add(agent, target.url.replace("http://127.0.0.1", f"https://{host}"))
    agent.propose()
    deliver()
    assert log(agent, webhook)[0]["attempts"][0]["status"] == status


@pytest.mark.parametrize(("gap", "posts"), [(True, 0), (False, 1)])
def test_it_ends_with_the_last_token_and_survives_a_rotation(console, agent, target, webhook, later, gap, posts):
    agent.propose()
    steps = [
        (agents.issue_token, console.agent_id, agents.token_digest(agents.new_token())),
        (agents.revoke_token, Token.objects.get().id),
    ]
    for step in reversed(steps) if gap else steps:
        later(seconds=1)
        console.change(*step)
    deliver()
    assert (len(target.orders), "webhook.removed" in console.kinds()) == (posts, gap)


def test_it_ends_when_the_last_token_expires(console, target, later):
    allow(examples("webhooks.md", "yaml")[0])
    agent = console.add_agent(expires_at=datetime.now(UTC) + timedelta(hours=1))
    add(agent, target.url)
    agent.propose()
    deliver()
    agent.propose()
    later(hours=1)
    deliver()
    assert (len(target.orders), console.kinds().count("webhook.removed")) == (1, 1)
