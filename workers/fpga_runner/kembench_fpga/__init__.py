"""Simulates, synthesises, routes and loads FPGA designs."""
