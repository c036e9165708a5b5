# Every proposal needs one reviewer. Rules add to that; docs/policy.md says how.

actions:
  # Until there is an executor, the agent acts by itself on what was approved.
  payment.transfer: {mode: gate}
  tool.call: {mode: gate}

rules:
  - name: known-payee
    title: The payee and account are in the register
    actions: [payment.transfer]
    check: payee.status == "known"
    otherwise: warn
