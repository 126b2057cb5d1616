"""The byte permutations with which avx512/vector_bytes.h packs and unpacks 32 fields."""

from c_source import header_file
from twiddles import table

WIDTHS = range(2, 14)


_TYPE = """\
/* Word w of a vector has fields 4 w to 4 w + 3. With an odd width, the odd words start with the
 * high nibble of a byte. */
typedef struct {
  uint8_t bytes[64];        /* where the bytes of each word are in the packed form */
  uint8_t bits[64];         /* where the bytes of each lane are in that word */
  uint8_t low_nibbles[64];  /* where each packed byte has its low nibble */
  uint8_t high_nibbles[64]; /* and its high one */
} field_order;"""


def _order(width: int) -> list[list[int]]:
    def source(nibble: int) -> int:
        word = nibble // width
        return 8 * word + nibble // 2 - word * width // 2 if word < 8 else 0

    return [
        [i // 8 * width // 2 + i % 8 for i in range(64)],
        [i // 8 * width % 2 * 4 + i % 8 // 2 * width + i % 2 * 8 for i in range(64)],
        *([source(2 * i + high) for i in range(64)] for high in (0, 1)),
    ]


def files() -> dict[str, str]:
    orders = table(
        f"By width, from {WIDTHS[0]} bits",
        f"_Alignas(64) field_order field_orders[{len(WIDTHS)}]",
        list(map(_order, WIDTHS)),
    )
    text = header_file(__file__, "KEMBENCH_FIELD_ORDERS_H", "#include <stdint.h>", _TYPE, orders)
    return {"common/avx512/field_orders.h": text}
