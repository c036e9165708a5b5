# For a coding agent behind countersign-hook. Plain reads go through, and all else needs one reviewer.
# This sorts commands for review. It is no sandbox: a read can be of any file that the agent's user can read.
actions:
  tool.call:
    mode: gate
    permission_up_to: 1d

rules:
  - name: destructive
    title: The command can be undone
    actions: [tool.call]
    when: '"irreversible" in shell.found'
    check: "!shell.irreversible"
    otherwise: warn

allow:
  - name: plain-reads
    title: Commands that only read
    action: tool.call
    when: shell.only_reads
    any_model: true
    times_24h: 10000
    sample: 0%
    owner: Whoever runs this console
    justification: Known programs with known flags, which change nothing.
    review_by: 2099-12-31  # set a day on which someone will look at this again

  # These reach the console after `countersign-hook install --all-tools`.
  - name: reading-tools
    title: The harness's own tools for reading files
    action: tool.call
    when: >-
      parameters.tool in
      ["Read", "Grep", "Glob", "read_file", "read_many_files", "list_directory", "glob", "grep_search"]
    any_model: true
    times_24h: 10000
    sample: 0%
    owner: Whoever runs this console
    justification: They change nothing.
    review_by: 2099-12-31
