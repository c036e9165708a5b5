"""The names of the facts, apart from the parser, which policy's evaluation and the verifier do not load."""

WRITES, DELETES, NETWORK, IRREVERSIBLE = EFFECTS = ("writes", "deletes", "network", "irreversible")

ONLY_READS = "shell.only_reads"
PROGRAMS = "shell.programs"
FOUND = "shell.found"  # the effects that were recognised
DANGER = "shell.danger"  # the same in a sentence, for reviewers

BOOLEANS = (ONLY_READS, *(f"shell.{effect}" for effect in EFFECTS))
LISTS = (PROGRAMS, FOUND)
FACTS = (*BOOLEANS, *LISTS)
