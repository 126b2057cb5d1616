"""The `kembench` command. A command imports its heavy parts only when it runs."""
