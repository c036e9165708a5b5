actions:
  payment.transfer: {executor: bank, account: DE02120300000000202051}

rules:
  - name: account-source
    title: The account comes from our own systems
    source_of: [/payee/iban]
    trusted: ["erp:*"]
    otherwise: escalate
    require: {any: 2}

  - name: changed-account
    title: A known payee is paid at an account that the register has
    check: payee.status != "other_account"
    otherwise: deny
