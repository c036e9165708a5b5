# Refunds part or all of a Stripe charge. In executors.yaml:
#
#   stripe:
#     type: rest
#     url: https://api.stripe.com
#     headers: {Authorization: Bearer rk_live_…}
#     deduplicates_for: 1h
#
# The key has to read charges and write refunds. Stripe refunds in the charge's currency, so the charge is read first,
# and one that is not in USD is not refunded. For another currency, copy the action under another name.
actions:
  stripe.refund:
    executor: stripe
    account: stripe-balance  # give it a budget
    summary: Refund {cents} US cents of the charge {charge}
    schema:
      type: object
      additionalProperties: false
      required: [charge, cents]
      properties:
        charge: {type: string, pattern: "^(ch|py)_[A-Za-z0-9]+$", maxLength: 255}
        cents: {type: integer, minimum: 1}
        ticket: {type: string, minLength: 1, maxLength: 140}
    payment: {amount: /cents, unit: minor, currency: USD, payee: /charge, reference: /ticket}
    request:
      only_if:
        get: /v1/charges/{charge}
        holds: response.body.currency == "usd"
        detail: '"The charge is in " + response.body.currency + "."'
      post: /v1/refunds
      form:
        charge: "{charge}"
        amount: "{amount_minor}"
        metadata: {proposal: "{proposal}", ticket: "{ticket}"}
      succeeded: response.body.status == "succeeded" && response.body.currency == "usd"
      pending: response.body.status in ["pending", "requires_action"]
      failed: response.body.status in ["failed", "canceled"]
      reference: response.body.id
      detail: '"Stripe: " + response.body.status + ", in " + response.body.currency + "."'
      look_up:
        # Among the charge's refunds, as a lost reply leaves no id to ask for.
        get: /v1/refunds?charge={charge}&limit=100
        succeeded: >-
          response.body.data.exists(r, r.metadata.proposal == proposal && r.status == "succeeded" && r.currency == "usd")
        pending: >-
          response.body.data.exists(r, r.metadata.proposal == proposal && r.status in ["pending", "requires_action"])
        failed: >-
          response.body.data.exists(r, r.metadata.proposal == proposal && r.status in ["failed", "canceled"])
        watch_for: 35d  # a refund that has succeeded can still fail
        not_received: >-
          !response.body.has_more
          && !response.body.data.exists(r, has(r.metadata.proposal) && r.metadata.proposal == proposal)
        reference: >-
          response.body.data.filter(r, has(r.metadata.proposal) && r.metadata.proposal == proposal)[0].id
        detail: >-
          "Stripe: "
          + response.body.data.filter(r, has(r.metadata.proposal) && r.metadata.proposal == proposal)[0].status + "."

rules:
  - name: large-refund
    title: Under $500 refunded on this charge in 24 hours
    check: payee.total_24h < limit
    limit: {USD: 500}
    otherwise: escalate
    require: {any: 2}
