"""Thin routes. The rules are in the packages that they call."""
