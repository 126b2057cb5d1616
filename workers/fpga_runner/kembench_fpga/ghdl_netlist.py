"""Writes GHDL's netlist as SystemVerilog, gate by gate, and refuses a gate that it does not know.

GHDL's own Verilog cannot be used. That of version 2.0 drops `when others`, writes wide constants
as strings, and loses the sign in shifts and divisions.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kembench_core.errors import KembenchError

_MODULE = re.compile(r"^  module \{m\d+\} (\\\S+)\n((?:    .*\n)*)", re.MULTILINE)
_GATE = re.compile(
    r"^(?:    # (.*)\n)?(?:    attribute .*\n)*"
    r"    instance (\S+)\{i\d+\}: \$?(\S+)\n((?:      .*\n)*)",
    re.MULTILINE,
)
_NET = r"(\S*)\{n(\d+)w(\d+)\}"
_PORT = re.compile(r"^    (input|output) (\S+?)(?:\[(\d+):0\])?;", re.MULTILINE)

_A, _B = "$signed({0})", "$signed({1})"
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ON_BITS = {"and": "&", "or": "|", "xor": "^"}
_PLAIN = {"add": "+", "sub": "-", "eq": "==", "ne": "!=", "lsl": "<<", "lsr": ">>", **_ON_BITS}
_WITH_SIGNS = {"mul": "*", "div": "/", "rem": "%", **_COMPARISONS}
_EXPRESSIONS = {
    **{kind: f"{{0}} {sign} {{1}}" for kind, sign in _PLAIN.items()},
    **{f"u{kind}": f"{{0}} {sign} {{1}}" for kind, sign in _WITH_SIGNS.items()},
    **{f"s{kind}": f"{_A} {sign} {_B}" for kind, sign in _WITH_SIGNS.items()},
    **{f"red_{kind}": f"{sign}{{0}}" for kind, sign in _ON_BITS.items()},
    **dict.fromkeys(("signal", "isignal", "output", "ioutput", "port", "nop"), "{0}"),
    **{"utrunc": "{0}", "strunc": "{0}", "uextend": "{0}", "sextend": _A},
    **{"nand": "~({0} & {1})", "nor": "~({0} | {1})", "xnor": "~({0} ^ {1})", "not": "~{0}"},
    **{"umin": "{0} < {1} ? {0} : {1}", "smin": f"{_A} < {_B} ? {_A} : {_B}"},
    **{"umax": "{0} > {1} ? {0} : {1}", "smax": f"{_A} > {_B} ? {_A} : {_B}"},
    "neg": "-{0}",
    "abs": f"{_A} < 0 ? -{_A} : {_A}",
    "asr": f"{_A} >>> {{1}}",
    "umod": "{0} % {1}",
    "smod": f"{_A} % {_B} + ({_A} % {_B} != 0 && ({_A} < 0) != ({_B} < 0) ? {_B} : 0)",
    "mux2": "{0} ? {2} : {1}",
    "mux4": "{0} == 0 ? {1} : {0} == 1 ? {2} : {0} == 2 ? {3} : {4}",
}
_MEMORY_PORTS = ("mem_rd", "mem_rd_sync", "mem_wr_sync", "mem_multiport")


@dataclass(frozen=True)
class _Net:
    name: str
    width: int
    port: str

    @classmethod
    def of(cls, path: str, number: str, width: str) -> "_Net":
        """Keep the name of a signal, for waveforms. No name of VHDL's has a `$`."""
        return cls(f"{['n', *_words(path)][-1]}${number}", int(width), path)


@dataclass(frozen=True)
class _Gate:
    name: str
    kind: str
    place: str
    parameters: list[int]
    inputs: dict[str, _Net]
    outputs: list[_Net]

    def refusal(self, what: str) -> KembenchError:
        return KembenchError(f"{self.place or 'VHDL'}: kembench cannot translate {what}.")


def _words(path: str) -> list[str]:
    return re.findall(r"\\(\w+)", path, re.ASCII)


def _escaped(path: str) -> str:
    return "\\" + "_".join(_words(path)) + " "


def _gate(place: str, name: str, kind: str, body: str) -> _Gate:
    numbers = re.findall(r"-?\d+", "".join(re.findall(r"^ +parameters(.*)", body, re.MULTILINE)))
    inputs = {pin: _Net.of(*net) for pin, *net in re.findall(rf"input (\S+)\{{.*<- {_NET}", body)}
    outputs = [_Net.of(*net) for net in re.findall(_NET, body.partition(" outputs ")[2])]
    return _Gate(name, kind, place, list(map(int, numbers)), inputs, outputs)


def as_verilog(dump: str) -> str:
    """Translate what `ghdl synth --out=dump` prints."""
    lines = []
    for name, body in _MODULE.findall(dump):
        if not (gates := [_gate(*found) for found in _GATE.findall(body)]):
            raise KembenchError(f"The component {name[1:]} has no entity among the VHDL sources.")
        declared = [
            f"{direction} [{top or 0}:0] {_escaped(port)}"
            for direction, port, top in _PORT.findall(body)
            if not port.endswith("[?]")
        ]
        lines += [f"module {_escaped(name)}({', '.join(declared)});"]
        lines += [*_Module(name, gates).lines(), "endmodule"]
    return "\n".join(lines) + "\n"


class _Module:
    def __init__(self, name: str, gates: list[_Gate]) -> None:
        self._name, self._gates = name, gates
        self._drivers = {net.name: gate for gate in gates for net in gate.outputs}
        self._clocked: dict[str, list[tuple[int, str]]] = defaultdict(list)

    def lines(self) -> Iterator[str]:
        for gate in self._gates:
            for net in gate.outputs:
                if net.width and not net.port.endswith("$oport") and self._bits(net) is None:
                    yield f"logic [{net.width - 1}:0] {net.name};"
        for gate in sorted(self._gates, key=lambda gate: not gate.kind.startswith("memory")):
            yield from (f"{line}  // {gate.place}" for line in self._statements(gate))
        for edge, writes in self._clocked.items():  # of two writes to one word, the later wins
            yield from (f"always @({edge}) begin", *(text for _, text in sorted(writes)), "end")

    def _bits(self, net: _Net) -> str | None:
        """Give a constant's bits, from the top. GHDL's Z, for what nothing drives, is an x."""
        gate = self._drivers[net.name]
        words, inputs = [word & 0xFFFFFFFF for word in gate.parameters], gate.inputs.values()
        if gate.kind == "extract" and (whole := self._bits(*inputs)):
            return whole[::-1][words[0] :][: net.width][::-1]
        if gate.kind in ("const_X", "const_Z"):
            return "x" * net.width
        if not gate.kind.startswith("const_"):
            return None
        has_unknowns = gate.kind in ("const_UL32", "const_log")
        pairs = (words[::2], words[1::2]) if has_unknowns else (words, [0] * len(words))
        bits = "".join(
            "x" if unknown >> at & 1 else str(value >> at & 1)
            for value, unknown in zip(*pairs, strict=True)
            for at in range(32)
        )
        extension = bits[-1] if gate.kind == "const_SB32" else "0"
        return bits.ljust(net.width, extension)[: net.width][::-1]

    def _value(self, net: _Net) -> str:
        bits = self._bits(net) if net.width else "0"
        return net.name if bits is None else f"{len(bits)}'b{bits}"

    def _edge(self, net: _Net) -> str:
        gate = self._drivers[net.name]
        if gate.kind not in ("posedge", "negedge"):
            raise gate.refusal("a clock that is no edge of one signal")
        return f"{gate.kind} {self._value(*gate.inputs.values())}"

    def _statements(self, gate: _Gate) -> Iterator[str]:
        kind, nets = gate.kind, list(gate.inputs.values())
        if kind.startswith("\\"):
            yield from self._instance(gate)
            return
        out = gate.outputs[-1]
        if kind.startswith("memory"):
            yield from self._memory(gate)
        elif kind in _MEMORY_PORTS:
            yield from self._memory_port(gate)
        elif not out.width or kind.endswith("edge") or self._bits(out) is not None:
            return
        elif kind in _EXPRESSIONS:
            yield f"assign {out.name} = {_EXPRESSIONS[kind].format(*map(self._value, nets))};"
        elif kind == "extract":
            yield f"assign {out.name} = {nets[0].name}[{gate.parameters[0]}+:{out.width}];"
        elif kind.startswith("concat"):
            yield f"assign {out.name} = {{{', '.join(self._value(n) for n in nets if n.width)}}};"
        elif kind == "pmux":
            select, default, *choices = map(self._value, nets)
            yield f"always_comb case ({select})"
            for at, choice in enumerate(choices):
                yield f"  {len(choices)}'h{1 << at:x}: {out.name} = {choice};"
            yield f"  default: {out.name} = {default}; endcase"
        elif kind in ("dff", "idff", "adff", "iadff"):
            edge, (data, *others) = self._edge(nets[0]), map(self._value, nets[1:])
            update = f"{out.name} <= {data};"
            if kind.endswith("adff"):
                edge += f" or posedge {others[0]}"
                update = f"if ({others[0]}) {out.name} <= {others[1]}; else {update}"
            yield f"always @({edge}) {update}"
            if kind[0] == "i":
                yield from self._initial(gate, nets[-1], [out.name])
        else:
            raise gate.refusal(f"GHDL's gate ${kind}")

    def _initial(self, gate: _Gate, net: _Net, words: list[str]) -> Iterator[str]:
        if (bits := self._bits(net)) is None:
            raise gate.refusal("an initial value that is not a constant")
        width = len(bits) // len(words)
        for at, word in enumerate(reversed(words)):
            if (value := bits[at * width : (at + 1) * width]).strip("x"):
                yield f"initial {word} = {width}'b{value};"

    def _instance(self, gate: _Gate) -> Iterator[str]:
        """The module itself is an instance too, whose inputs are the module's outputs."""
        pins = [*gate.inputs.items(), *((net.port, net) for net in gate.outputs)]
        ports = [(_escaped(path.removeprefix(gate.name)), net) for path, net in pins if net.width]
        if gate.kind != self._name:
            joined = ", ".join(f".{port}({self._value(net)})" for port, net in ports)
            label = re.sub(r"\W+", "_", gate.name, flags=re.ASCII).strip("_")
            yield f"{_escaped(gate.kind)} \\{label} ({joined});"
            return
        for port, net in ports:
            target, source = (net.name, port) if net in gate.outputs else (port, self._value(net))
            yield f"assign {target} = {source};"

    def _chain(self, port: _Gate) -> list[_Gate]:
        """Give a memory, and its ports up to this one in the order in which they take effect."""
        if port.kind.startswith("memory"):
            return [port]
        return [*self._chain(self._drivers[next(iter(port.inputs.values())).name]), port]

    def _memory(self, gate: _Gate) -> Iterator[str]:
        ports = (
            p for p in self._gates if p.kind in _MEMORY_PORTS[:3] and self._chain(p)[0] is gate
        )
        data = ([*p.inputs.values()][-1] if "_wr" in p.kind else p.outputs[-1] for p in ports)
        if len(widths := {net.width for net in data}) != 1:
            raise gate.refusal("a memory whose ports differ in width")
        (whole,), (width,) = gate.outputs, widths
        yield f"logic [{width - 1}:0] {whole.name}[{whole.width // width}];"
        if gate.kind == "memory_init":
            words = [f"{whole.name}[{at}]" for at in range(whole.width // width)]
            yield from self._initial(gate, [*gate.inputs.values()][-1], words)

    def _memory_port(self, gate: _Gate) -> Iterator[str]:
        memory, *earlier, _ = self._chain(gate)
        if gate.kind == "mem_multiport":
            return
        _, address, *others = gate.inputs.values()
        word, out = f"{memory.outputs[0].name}[{self._value(address)}]", gate.outputs[-1].name
        for write in (port for port in earlier if port.kind == "mem_wr_sync" != gate.kind):
            _, target, _, active, written = write.inputs.values()  # a variable has it at once
            hit = f"{self._value(active)} && {self._value(target)} == {self._value(address)}"
            word = f"{hit} ? {self._value(written)} : {word}"
        if gate.kind == "mem_rd":
            yield f"assign {out} = {word};"
            return
        clock, enable, *data = others
        action = f"{word} <= {self._value(*data)}" if data else f"{out} <= {word}"
        statement = f"if ({self._value(enable)}) {action};"
        self._clocked[self._edge(clock)].append((len(earlier), statement))
