"""Reads the symbols of an object or a program. The emulator loads this, so it imports little."""

import io
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection


def symbols_of(elf: ELFFile) -> list[Symbol]:
    """Give them all, in the order by which relocations number them."""
    table = elf.get_section_by_name(".symtab")
    return list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []


def read_symbols(path: Path) -> list[Symbol]:
    """Give those that have a name."""
    with path.open("rb") as file:
        return [symbol for symbol in symbols_of(ELFFile(file)) if symbol.name]


_NEEDED = ("SHN_UNDEF", "STB_GLOBAL")


def undefined_symbols(path: Path) -> set[str]:
    return {s.name for s in read_symbols(path) if s["st_shndx"] == "SHN_UNDEF"}


def exported_symbols(path: Path) -> set[str]:
    defined = (s for s in read_symbols(path) if s["st_shndx"] != "SHN_UNDEF")
    return {s.name for s in defined if s["st_info"]["bind"] != "STB_LOCAL"}


def called_outside(path: Path) -> set[str]:
    """Give the functions that an x86 object calls through the PLT, and cannot do without."""
    with path.open("rb") as file:
        symbols, plt = symbols_of(elf := ELFFile(file)), ENUM_RELOC_TYPE_x64["R_X86_64_PLT32"]
        tables = (s for s in elf.iter_sections() if isinstance(s, RelocationSection))
        entries = (entry for table in tables for entry in table.iter_relocations())
        called = [symbols[one["r_info_sym"]] for one in entries if one["r_info_type"] == plt]
    return {s.name for s in called if (s["st_shndx"], s["st_info"]["bind"]) == _NEEDED}


def function_names(path: Path) -> set[str]:
    """Give the symbols that are functions, or are global, since assembly may state no type."""
    kinds = {"STT_FUNC", "STB_GLOBAL"}
    return {
        s.name for s in read_symbols(path) if kinds & {s["st_info"]["type"], s["st_info"]["bind"]}
    }


def symbol_sizes(path: Path) -> dict[str, int]:
    """Give the size of each symbol that an object defines."""
    return {s.name: s["st_size"] for s in read_symbols(path) if s["st_shndx"] != "SHN_UNDEF"}


def value_of(path: Path, name: str) -> bytes:
    """Give the initial value of a variable that an object defines."""
    symbol = next(s for s in read_symbols(path) if s.name == name)
    with path.open("rb") as file:
        section = ELFFile(file).get_section(symbol["st_shndx"]).data()
    return bytes(section[symbol["st_value"] :][: symbol["st_size"]])


def soname(library: bytes) -> str | None:
    """Give the name by which a program asks for this shared library."""
    section = ELFFile(io.BytesIO(library)).get_section_by_name(".dynamic")
    tags = section.iter_tags("DT_SONAME") if isinstance(section, DynamicSection) else ()
    return next((Path(tag.soname).name for tag in tags), None)  # type: ignore[attr-defined]


_NOT_CODE = (".eh_frame", ".ARM.ex", ".note")


def footprint(kem_object: Path) -> dict[str, int]:
    """Measure an object's size.

    `code_size` is code, constants and initial data. `static_ram` is all writable data.
    """
    code_size = static_ram = 0
    with kem_object.open("rb") as file:
        for section in ELFFile(file).iter_sections():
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
    with kem_object.open("rb") as file:
        elf = ELFFile(file)
        sections, symbols, sizes = list(elf.iter_sections()), symbols_of(elf), dict[object, int]()
        links = {one["sh_info"]: one for one in sections if isinstance(one, RelocationSection)}
        for symbol in (reached := [one for one in symbols if one.name == function]):
            if not isinstance(index := symbol["st_shndx"], int) or index in sizes:
                continue
            section = sections[index]
            if section["sh_flags"] & SH_FLAGS.SHF_MERGE and ".cst" in section.name:
                sizes[index, symbol["st_value"]] = section["sh_entsize"]  # one of a pool
                continue
            counts = section["sh_type"] != "SHT_NOBITS" and ".kembench_" not in section.name
            sizes[index] = section["sh_size"] * counts
            for link in links[index].iter_relocations() if index in links else ():
                reached.append(symbols[link["r_info_sym"]])
    return sum(sizes.values())
