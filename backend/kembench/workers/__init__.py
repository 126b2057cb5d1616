"""The workers that the server has heard from."""
