"""Flawed proposals that can never execute, to keep reviewers' judgement sharp."""
