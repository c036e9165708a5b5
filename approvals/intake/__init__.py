"""What proposers do: submit, revise, withdraw, attach."""
