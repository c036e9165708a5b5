# Pays US suppliers by ACH, as Modern Treasury payment orders. In executors.yaml:
#
#   modern-treasury:
#     type: rest
#     url: https://app.moderntreasury.com
#     headers: {Authorization: Basic …}  # base64 of ORGANIZATION_ID:API_KEY
#     deduplicates_for: 1h
actions:
  payment.transfer:
    executor: modern-treasury
    account: 00000000-0000-4000-8000-000000000000  # the id of your internal account; give it a budget
    request:
      post: /api/payment_orders
      json:
        type: ach
        subtype: CCD
        direction: credit
        amount: "{amount_minor}"
        currency: "{currency}"
        originating_account_id: "{paying_account}"
        external_id: "{proposal}"
        remittance_information: "{reference}"
        receiving_account:
          party_name: "{payee.name}"
          party_type: business
          account_type: checking
          account_details: [{account_number: "{payee.account_number}"}]
          routing_details: [{routing_number_type: aba, routing_number: "{payee.routing_number}"}]
      # An order that is stopped fits no condition, and so goes to a person: its money may have gone out.
      succeeded: response.body.status == "completed"
      pending: response.body.status in ["needs_approval", "approved", "held", "pending", "processing", "sent"]
      failed: response.body.status in ["cancelled", "denied", "failed"]
      reference: response.body.id
      detail: '"Modern Treasury: " + response.body.status + "."'
      look_up:
        get: /api/payment_orders?external_id={proposal}
        succeeded: response.body.exists(o, o.external_id == proposal && o.status == "completed")
        pending: >-
          response.body.exists(o, o.external_id == proposal
            && o.status in ["needs_approval", "approved", "held", "pending", "processing", "sent"])
        failed: response.body.exists(o, o.external_id == proposal && o.status in ["cancelled", "denied", "failed"])
        returned: response.body.exists(o, o.external_id == proposal && o.status in ["returned", "reversed"])
        watch_for: 60d
        not_received: response.body == []
        reference: response.body.filter(o, o.external_id == proposal)[0].id
        detail: '"Modern Treasury: " + response.body.filter(o, o.external_id == proposal)[0].status + "."'

rules:
  - name: ach
    title: In US dollars, to a US account
    check: currency == "USD" && has(parameters.payee.routing_number)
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
