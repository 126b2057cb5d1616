"""The x86-64 runner."""
