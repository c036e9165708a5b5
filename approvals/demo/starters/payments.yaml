actions:
  payment.transfer:
    executor: bank
    account: DE02120300000000202051
  tool.call:
    mode: gate
    permission_up_to: 1d

# Every proposal needs one reviewer. Rules add to that.
rules:
  - name: payee-total
    title: Under €10,000 to this payee in 24 hours
    actions: [payment.transfer]
    check: payee.total_24h < limit
    limit: {EUR: 10000}
    otherwise: escalate
    require: {any: 2}

  - name: known-payee
    title: The payee and account are in the register
    actions: [payment.transfer]
    check: payee.status == "known"
    otherwise: warn
