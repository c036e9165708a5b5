actions:
  payment.transfer: {executor: bank, account: DE02120300000000202051}

rules:
  - name: known-payee
    title: The payee and account are in the register
    check: payee.status == "known"
    otherwise: warn

  - name: payee-total
    title: Under €10,000 to this payee in 24 hours
    check: payee.total_24h < limit
    limit: {EUR: 10000, USD: 11000}
    otherwise: escalate
    require: {finance: 2}

  - name: very-large
    title: From €250,000 to this payee in 24 hours, treasury signs after finance
    when: payee.total_24h >= limit
    limit: {EUR: 250000, USD: 275000}
    require: {finance: 1, treasury: 1}
    in_order: true
    device_bound: true
    expires_in: 8h

allow:
  - name: small-invoices
    title: Small invoices from known payees
    action: payment.transfer
    when: payee.status == "known"
    up_to: {EUR: 200}
    up_to_24h: {EUR: 2000}
    owner: Head of accounts payable
    justification: No invoice of this size was disputed last year.
    review_by: 2027-06-30
    sample: 10%
