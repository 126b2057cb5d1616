"""Reads objects and programs. The emulator loads this, so it imports little."""

from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import Relocation, RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

_NOT_CODE = (".eh_frame", ".ARM.ex", ".note")


class ObjectFile:
    """An object's sections and symbols, and what they refer to."""

    def __init__(self, path: Path) -> None:
        elf = ELFFile(BytesIO(path.read_bytes()))
        self.is_thumb, self.sections = elf["e_machine"] == "EM_ARM", list(elf.iter_sections())
        self._links = {s["sh_info"]: s for s in self.sections if isinstance(s, RelocationSection)}

    @cached_property
    def symbols(self) -> list[Symbol]:
        """In the order by which relocations number them."""
        tables = (s for s in self.sections if isinstance(s, SymbolTableSection))
        return [one for table in tables if table.name == ".symtab" for one in table.iter_symbols()]

    def references(self, section: int) -> Iterator[tuple[Relocation, Symbol]]:
        for link in self._links[section].iter_relocations() if section in self._links else ():
            yield link, self.symbols[link["r_info_sym"]]


def read_symbols(path: Path) -> list[Symbol]:
    """Give those that have a name."""
    return [symbol for symbol in ObjectFile(path).symbols if symbol.name]


def undefined_symbols(path: Path) -> set[str]:
    return {s.name for s in read_symbols(path) if s["st_shndx"] == "SHN_UNDEF"}


def exported_symbols(path: Path) -> set[str]:
    defined = (s for s in read_symbols(path) if s["st_shndx"] != "SHN_UNDEF")
    return {s.name for s in defined if s["st_info"]["bind"] != "STB_LOCAL"}


def function_names(path: Path) -> set[str]:
    """Give the symbols that are functions, or are global, since assembly may state no type."""
    kinds = {"STT_FUNC", "STB_GLOBAL"}
    return {s.name for s in read_symbols(path) if kinds.intersection(s["st_info"].values())}


def symbol_sizes(path: Path) -> dict[str, int]:
    """Give the size of each symbol that an object defines."""
    return {s.name: s["st_size"] for s in read_symbols(path) if s["st_shndx"] != "SHN_UNDEF"}


def value_of(path: Path, name: str) -> bytes:
    """Give the initial value of a variable that an object defines."""
    symbol = next(s for s in read_symbols(path) if s.name == name)
    section = ObjectFile(path).sections[symbol["st_shndx"]].data()
    return bytes(section[symbol["st_value"] :][: symbol["st_size"]])


def called_outside(path: Path) -> set[str]:
    """Give the functions that an x86 object calls through the PLT, and cannot do without."""
    code, plt = ObjectFile(path), ENUM_RELOC_TYPE_x64["R_X86_64_PLT32"]
    return {
        symbol.name
        for section in range(len(code.sections))
        for link, symbol in code.references(section)
        if link["r_info_type"] == plt
        and (symbol["st_shndx"], symbol["st_info"]["bind"]) == ("SHN_UNDEF", "STB_GLOBAL")
    }


def footprint(kem_object: Path) -> dict[str, int]:
    """`code_size` is code, constants and initial data. `static_ram` is all writable data."""
    code_size = static_ram = 0
    for section in ObjectFile(kem_object).sections:
        flags, size = section["sh_flags"], section["sh_size"]
        if not flags & SH_FLAGS.SHF_ALLOC or section.name.startswith(_NOT_CODE):
            continue
        if section["sh_type"] != "SHT_NOBITS":
            code_size += size
        if flags & SH_FLAGS.SHF_WRITE and not section.name.startswith(".data.rel.ro"):
            static_ram += size
    return {"code_size": code_size, "static_ram": static_ram}


def reached_size(kem_object: Path, function: str) -> int:
    """Give the `code_size` of the sections that one function needs, without kembench's own."""
    code, sizes = ObjectFile(kem_object), dict[object, int]()
    for symbol in (reached := [one for one in code.symbols if one.name == function]):
        if not isinstance(index := symbol["st_shndx"], int) or index in sizes:
            continue
        section = code.sections[index]
        if section["sh_flags"] & SH_FLAGS.SHF_MERGE and ".cst" in section.name:
            sizes[index, symbol["st_value"]] = section["sh_entsize"]  # one of a pool
            continue
        counts = section["sh_type"] != "SHT_NOBITS" and ".kembench_" not in section.name
        sizes[index] = section["sh_size"] * counts
        reached += (other for _, other in code.references(index))
    return sum(sizes.values())
