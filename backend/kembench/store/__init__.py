"""The server's state, in PostgreSQL. Whatever changes a job or its parts first locks its row."""
