"""Removes a library's request for an executable stack, as `execstack -c` does."""

from pathlib import Path


def clear_executable_stack(library: Path) -> None:
    """Clears PF_X in the library's PT_GNU_STACK header, in place. Raises ValueError if it is not a whole ELF file."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.constants import P_FLAGS
    from elftools.elf.elffile import ELFFile

    with library.open("r+b") as file:
        try:
            elf = ELFFile(file)
            headers = [segment.header for segment in elf.iter_segments()]
        except ELFError as error:
            raise ValueError(str(error)) from None
        for index, header in enumerate(headers):
            if header["p_type"] == "PT_GNU_STACK":
                header["p_flags"] &= ~P_FLAGS.PF_X
                file.seek(elf["e_phoff"] + index * elf["e_phentsize"])
                file.write(elf.structs.Elf_Phdr.build(header))
