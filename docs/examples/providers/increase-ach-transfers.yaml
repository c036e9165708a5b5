# Pays US suppliers by ACH, from an account at Increase. In executors.yaml:
#
#   increase:
#     type: rest
#     url: https://api.increase.com  # or https://sandbox.increase.com
#     headers: {Authorization: Bearer …}
#     deduplicates_for: 1h
actions:
  payment.transfer:
    executor: increase
    account: account_replace_with_yours  # the id of your account; give it a budget
    request:
      post: /ach_transfers
      json:
        account_id: "{paying_account}"
        amount: "{amount_minor}"
        routing_number: "{payee.routing_number}"
        account_number: "{payee.account_number}"
        funding: checking
        standard_entry_class_code: corporate_credit_or_debit
        statement_descriptor: "{reference}"
      # A transfer stays `submitted` when it settles.
      succeeded: response.body.status == "submitted" && response.body.settlement != null
      pending: >-
        response.body.status.startsWith("pending_") || response.body.status == "requires_attention"
        || (response.body.status == "submitted" && response.body.settlement == null)
      failed: response.body.status in ["canceled", "rejected"]
      reference: response.body.id
      detail: '"Increase: " + response.body.status + "."'
      look_up:
        get: /ach_transfers?idempotency_key={proposal}
        succeeded: >-
          response.body.data.exists(t, t.idempotency_key == proposal && t.status == "submitted" && t.settlement != null)
        pending: >-
          response.body.data.exists(t, t.idempotency_key == proposal && (t.status.startsWith("pending_")
            || t.status == "requires_attention" || (t.status == "submitted" && t.settlement == null)))
        failed: response.body.data.exists(t, t.idempotency_key == proposal && t.status in ["canceled", "rejected"])
        returned: response.body.data.exists(t, t.idempotency_key == proposal && t.status == "returned")
        watch_for: 60d
        not_received: response.body.data == []
        reference: response.body.data.filter(t, t.idempotency_key == proposal)[0].id
        detail: '"Increase: " + response.body.data.filter(t, t.idempotency_key == proposal)[0].status + "."'

rules:
  # The request names no currency: Increase takes every amount as US cents.
  - name: ach
    title: In US dollars, to a US account, with a reference
    check: currency == "USD" && has(parameters.payee.routing_number) && has(parameters.reference)
    otherwise: deny

  - name: payee-total
    title: Under $10,000 to this payee in 24 hours
    check: payee.total_24h < limit
    limit: {USD: 10000}
    otherwise: escalate
    require: {any: 2}

  - name: known-payee
    title: The payee and account are in the register
    check: payee.status == "known"
    otherwise: warn
