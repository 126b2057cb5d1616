"""The job server and the `kembench` command."""
