"""The commands: each parses options, runs jobs in order and reports."""
