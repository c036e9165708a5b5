"""Carries out what was signed, at most once, and finds out how it went.

A proposal leaves `authorized` in one of three ways: a worker sends it to an executor (`dispatch`), the agent claims it
(`gate`), or a treasurer puts it in a SEPA file (`sepa.files`). All three pass `authorization.authorize_dispatch`,
and end in `outcomes.settle`.
"""
