"""Lets a game's rules call their parent's through `super()`, which Numba does not know."""

from functools import cache
from types import CodeType

PARENT = "super."
"""Begins the name of the method that such a call becomes, which ends with the name of the parent's."""


@cache
def without_super(code: CodeType, caller: int) -> CodeType:
    """The code, with each `super().name` turned into an attribute of `self`. `caller` keeps classes apart."""
    if "super" not in code.co_names or "__class__" not in code.co_freevars:
        return code
    from bytecode import Bytecode, Instr

    program, start = Bytecode.from_code(code), None
    for at, step in enumerate(program):
        if not isinstance(step, Instr):
            continue
        *flags, name = step.arg if isinstance(step.arg, tuple) and step.arg else (step.arg,)
        if step.name == "LOAD_GLOBAL" and name == "super":
            start = at
        elif start is not None and step.name in {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"}:
            program[start:at] = [Instr("NOP", location=step.location) for _ in range(start, at)]
            program[start] = Instr("LOAD_FAST", code.co_varnames[0], location=step.location)
            renamed = f"{PARENT}{caller}.{name}"
            step.set(step.name.replace("_SUPER", ""), (flags[0], renamed) if flags else renamed)  # type: ignore[arg-type]
            start = None
    return program.to_code()
