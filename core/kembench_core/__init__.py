"""Plain types and pure functions shared by the server, the workers and the command."""
