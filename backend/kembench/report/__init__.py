"""Turns results into tables and series, which the terminal, the exports and the pages all draw."""
