"""`countersign demo`: the whole product on one machine, with a sandbox bank."""
