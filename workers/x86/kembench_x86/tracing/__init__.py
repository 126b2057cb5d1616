"""Traces calls of the timed program, and compares the traces of different secrets."""
