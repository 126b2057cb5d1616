"""The worker as a service: it claims batches from the server, and reports their results."""
