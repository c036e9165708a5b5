"""Times evaluating a policy of 200 rules, facts aside: python -m bench.policy"""

import os
import statistics
import time

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.site.settings"
django.setup()

from approvals.policy.rules import Policy  # noqa: E402
from tests.support.clients import transfer  # noqa: E402

# Every rule applies and has a limit of its own, and half of them escalate, to 20 different groups.
RULE = """
  - name: rule-{n}
    title: Rule {n}
    when: currency == "EUR" && !parameters.reference.startsWith("Refund {n}")
    check: payee.total_24h < limit && payee.status == "known"
    limit: {{EUR: {limit}}}
    otherwise: escalate
    require: {{group-{group}: {count}}}"""

rules = (RULE.format(n=n, limit=1 + n * 25, group=n % 20, count=1 + n % 3) for n in range(200))
policy = Policy("actions: {payment.transfer: {executor: bank}}\nrules:" + "".join(rules))
facts = {"payee.total_24h": {"value": 2500_00}, "payee.status": {"value": "known"}, "duplicate": {"value": "none"}}
samples = []
for _ in range(1000):
    parameters, start = transfer()["parameters"], time.perf_counter()
    verdict = policy.evaluate("payment.transfer", parameters, facts)
    samples.append(1000 * (time.perf_counter() - start))
escalated = sum(bool(check["effect"]) for check in verdict.checks)
p50, p99 = statistics.median(samples), sorted(samples)[989]
print(f"{len(verdict.checks)} rules, {escalated} escalating: p50 {p50:.2f} ms, p99 {p99:.2f} ms")
