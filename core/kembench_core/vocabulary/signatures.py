"""What a single function takes and gives, and when two functions count as equal."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

ALL = "*"
"""In place of an argument's name, it means every argument that the setting suits."""
RESULT = "return"
MOST_BYTES = 32768
"""For all arguments of a function, with the gaps between them."""

ArgumentName = Annotated[str, Field(pattern=r"^(\*|[A-Za-z_][A-Za-z0-9_]{0,199})$")]
Range = tuple[int, int]


class Contract(BaseModel, frozen=True, extra="forbid"):
    """What a C prototype leaves open. `*` stands for every argument that a setting suits."""

    prototype: str | None = Field(
        None, max_length=2000, description="For code that has none, in place of the first."
    )
    lengths: dict[ArgumentName, Annotated[int, Field(ge=1, le=MOST_BYTES)]] = Field(
        {}, max_length=32, description="How many integers a pointer points to."
    )
    ranges: dict[ArgumentName, Range] = Field(
        {}, max_length=32, description="The least and the greatest input. By default, the type's."
    )
    modulo: int | None = Field(
        None, ge=2, le=1 << 64, description="Outputs are equal if they are so modulo this."
    )
    any_order: bool = Field(False, description="Outputs may come in another order, if it is fixed.")
    public: tuple[ArgumentName, ...] = Field(
        (), max_length=32, description="The arguments on which the time may depend."
    )


class Argument(BaseModel, frozen=True, extra="forbid"):
    """An integer, or an array of them."""

    name: str
    type: str = Field(pattern=r"^(u?int(8|16|32|64)_t|(unsigned )?long)$")
    role: Literal["value", "input", "output", "result"]
    """An `output` is an input too, since a function may work in place."""
    length: int | None = 1
    """None until an option or another function has given it."""
    size: str = ""
    """A C expression for its bytes, by which the compiler confirms how the prototype was read."""
    range: Range | None = None
    public: bool = False

    @property
    def width(self) -> int:
        return int("".join(filter(str.isdigit, self.type)) or 64) // 8

    @property
    def dtype(self) -> str:
        return f"<{'u' if self.type.startswith('u') else 'i'}{self.width}"

    @property
    def limits(self) -> Range:
        """Those of its type. A `long` that is passed as a value has 32 bits on the Cortex-M4."""
        bits = 32 if self.type.endswith("long") and self.role == "value" else 8 * self.width
        least = 0 if self.type.startswith("u") else -(1 << bits - 1)
        return least, least + (1 << bits) - 1

    @property
    def count(self) -> int:
        assert self.length
        return self.length

    def __str__(self) -> str:
        brackets = f"[{self.length or ''}]" * (self.role in ("input", "output"))
        return f"{'const ' * (self.role == 'input')}{self.type} {self.name}{brackets}"


class Signature(BaseModel, frozen=True, extra="forbid"):
    arguments: tuple[Argument, ...]
    """In the order of the prototype, and then any result."""
    modulo: int | None = None
    any_order: bool = False

    @property
    def inputs(self) -> list[Argument]:
        """Outputs come last, so that f(out, in) begins as an f(r) does that works in place."""
        given = (one for one in self.arguments if one.role != "result")
        return sorted(given, key=lambda one: one.role == "output")

    @property
    def outputs(self) -> list[Argument]:
        return [one for one in self.arguments if one.role in ("output", "result")]

    def __str__(self) -> str:
        result = next((one.type for one in self.arguments if one.role == "result"), "void")
        return f"{result} ({', '.join(str(a) for a in self.arguments if a.role != 'result')})"
