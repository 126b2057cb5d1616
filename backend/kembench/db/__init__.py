"""The connection to PostgreSQL, and what all tables share."""
