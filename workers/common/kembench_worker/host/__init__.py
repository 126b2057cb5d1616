"""Shares one machine among workers: its lock and its build cache."""
