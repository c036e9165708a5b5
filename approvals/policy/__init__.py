"""What the console demands of a proposal: rules, the facts they read, and budgets."""
