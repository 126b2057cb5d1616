"""What every layer knows about FPGA designs."""

CHECKING_KEM = "ml-kem-768/ref"
"""The bundled implementation that hands its arithmetic to a design."""

VIVADO_MARK = "kembench design"
"""Our Vivado script adds this field to its reports, with the design's name and its build digest."""


def is_vhdl(path: str) -> bool:
    return path.lower().endswith((".vhd", ".vhdl"))
