"""The kembench server and command."""
