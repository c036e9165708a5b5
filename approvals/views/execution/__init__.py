"""The pages on what is on its way: what needs attention, and SEPA files and reports."""
