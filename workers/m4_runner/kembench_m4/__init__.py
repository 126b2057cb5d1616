"""The Cortex-M4 runners: an emulator with a timing model, and a board behind OpenOCD."""
