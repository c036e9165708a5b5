- name: a small invoice needs no one
  action: payment.transfer
  parameters: {amount: "120.00", currency: EUR, payee: {name: Example Supplies GmbH, iban: DE89370400440532013000}}
  facts: {payee.status: known, payee.total_24h: 12000, allowance.date: 2027-03-01}
  needs: no person

- name: the last part of a split payment needs two
  action: payment.transfer
  parameters: {amount: "120.00", currency: EUR, payee: {name: Example Supplies GmbH, iban: DE89370400440532013000}}
  facts: {payee.status: known, payee.total_24h: 1000000, allowance.date: 2027-03-01}
  needs: 2 of finance
  checks: {payee-total: violated}

- name: a currency with no limit never passes
  action: payment.transfer
  parameters: {amount: "500", currency: JPY, payee: {name: Example Supplies GmbH, iban: DE89370400440532013000}}
  facts: {payee.status: known, payee.total_24h: 500}
  needs: 2 of finance; 1 of finance, then 1 of treasury, device-bound
  checks: {payee-total: not_evaluable, very-large: not_evaluable}

- name: a blocked payee is denied
  action: payment.transfer
  parameters: {amount: "1.00", currency: EUR, payee: {name: Example Supplies GmbH, iban: DE89370400440532013000}}
  facts: {payee.status: blocked, payee.total_24h: 100}
  needs: denied
