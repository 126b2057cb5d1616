/* The build defines FLASH_BYTES, RAM_BYTES and STACK_BYTES, for its board.
 * The measured stack comes first, so that an overflow leaves RAM and faults. */
MEMORY
{
  flash (rx) : ORIGIN = 0x08000000, LENGTH = FLASH_BYTES
  ram (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}

ENTRY(harness_reset)

SECTIONS
{
  /* The code under test starts on a boundary of its own, so that the harness never shifts it. */
  .text : {
    KEEP(*(.vectors))
    . = ALIGN(64);
    *kem.o(.text .text.*)
    harness_code_end = .;
    . = ALIGN(64);
    *(.text .text.*)
  } > flash
  .rodata : ALIGN(8) {
    *(.rodata .rodata.*)
    . = ALIGN(4);
    harness_constructors = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    harness_constructors_end = .;
    . = ALIGN(8);
  } > flash

  .stack (NOLOAD) : {
    harness_stack_bottom = .;
    . += STACK_BYTES;
    harness_stack_top = .;
  } > ram
  .data : ALIGN(8) {
    harness_data_start = .;
    *(.data .data.*)
    . = ALIGN(8);
    harness_data_end = .;
  } > ram AT > flash
  harness_data_image = LOADADDR(.data);
  .bss (NOLOAD) : {
    *kem.o(.bss .bss.* COMMON)
    harness_code_data_end = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    harness_bss_end = .;
  } > ram
  .noinit (NOLOAD) : { *(.noinit) } > ram

  /DISCARD/ : { *(.ARM.ex*) }
}
