# Three paying accounts and a refund. To try it: countersign demo --policy docs/examples/accounts.yaml
actions:
  payment.transfer:
    executor: bank
    accounts:
      euros:
        currency: EUR
        account: DE02120300000000202051
      dollars:
        currency: USD
        account: {routing_number: "021000021", account_number: "9900112233"}
      pounds:
        currency: GBP
        account: {sort_code: "20-00-00", account_number: "55779911"}

  shop.refund:
    executor: bank
    account: shop-balance
    summary: "Refund order {order}"
    schema:
      type: object
      additionalProperties: false
      required: [cents, order, ticket]
      properties:
        cents: {type: integer}
        order: {type: string}
        ticket: {type: string}
    payment: {amount: /cents, unit: minor, currency: USD, payee: /order, reference: /ticket}

# Made-up rates. State your own.
exchange_rates: {EUR: 1, USD: 0.92, GBP: 1.17}

rules:
  - name: payee-total
    title: Under €10,000 to this payee in 24 hours
    check: payee.total_24h < limit
    limit: {EUR: 10000}
    otherwise: escalate
    require: {any: 2}

  - name: known-payee
    title: The payee and account are in the register
    actions: [payment.transfer]
    check: payee.status == "known"
    otherwise: warn
