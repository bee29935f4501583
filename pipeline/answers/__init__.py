"""Answers from stored runs: SQL, examples, checks, merges and reports."""
