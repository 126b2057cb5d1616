"""What every worker needs, whatever its platform."""
