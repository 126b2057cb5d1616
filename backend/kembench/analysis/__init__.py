"""What the dashboard makes of stored results: standings, comparisons, history and claims."""
