"""The Python module that a translation ends as: its names, its definitions, and their text."""

import ast
import builtins
import itertools
import keyword
import re
import textwrap
from dataclasses import dataclass, field

import numpy as np

from gibbs import distributions
from gibbs.bugs.code import names_in
from gibbs.model.model import Model
from gibbs.types import Array, Arrays

MOST_SHOWN = 5000  # numbers of the data, to write into the source
IMPORTED = {*distributions.__all__, "Joint", "Markov"}
RESERVED = {*keyword.kwlist, *IMPORTED, "np", "scipy", "gibbs", "rng", "self", "int", "float", "range", "places"}
RESERVED |= {"cached_property", "previous"}
HOOKS = {"start", "answers", "default_priors", "exact_density", "fields", "Config"}


def python_name(name: str, is_member: bool = True) -> str:
    """A dot becomes `_`, and a name that is taken gains one. A field or a property must also avoid a model's own."""
    name = re.sub(r"\W", "_", name)
    own = name in HOOKS or hasattr(Model, name) or name.startswith("model_")
    return name + "_" * (name in RESERVED or (is_member and own))


@dataclass
class Module:
    """Each definition is an expression over the names of the others."""

    taken: set[str] = field(default_factory=set)
    fields: dict[str, tuple[str, Array]] = field(default_factory=dict)  # each with its type, and its data
    properties: dict[str, str] = field(default_factory=dict)
    entries: dict[str, str | dict[str, str]] = field(default_factory=dict)  # a dict has the parts of a Markov entry
    functions: dict[str, list[str]] = field(default_factory=dict)  # the lines of each, which end by returning
    lines: dict[str, int] = field(default_factory=dict)  # in the BUGS file, for each entry
    counters: set[str] = field(default_factory=set)  # of plain loops
    keep: list[str] = field(default_factory=list)
    start: Arrays = field(default_factory=dict)

    def fresh(self, name: str, numbered: bool = True) -> str:
        """A name that nothing else has."""
        options = itertools.chain([name, f"{name}_"][: 2 - numbered], (f"{name}_{i}" for i in itertools.count(2)))
        self.taken.add(name := next(one for one in options if one not in self.taken and one not in RESERVED))
        return name

    def reads(self, text: str, own: tuple[str, ...] = ()) -> list[str]:
        """The model's names in some code."""
        return [
            n
            for n in names_in(text)
            if n in own or (n in self.taken and n not in self.functions and n not in self.counters)
        ]

    def name_lookups(self) -> None:
        """Data at a ragged loop's counters, such as n[each_i - 1, each_k - 1], become a property, n_each."""
        fixed, named = {*self.fields, *self.properties} - {*self.entries}, dict[str, str]()

        def hoisted(node: ast.AST) -> ast.AST:
            names = self.reads(text := ast.unparse(node)) if isinstance(node, ast.Subscript) else []
            if not (fixed.issuperset(names) and any(name.startswith("each_") for name in names[1:])):
                return visitor.generic_visit(node)
            if text not in named:
                named[text] = self.fresh(re.sub("(_known|_data|_)?$", "_each", names[0], count=1))
                self.properties[named[text]] = text
            return ast.Name(named[text])

        visitor = ast.NodeTransformer()
        visitor.visit = hoisted  # type: ignore[method-assign]
        for name, entry in self.entries.items():
            if isinstance(entry, str) and "each_" in entry:
                self.entries[name] = ast.unparse(hoisted(ast.parse(entry, mode="eval")))

    def used(self) -> set[str]:
        """The names that the joint needs, at any depth."""
        texts = [
            text for entry in self.entries.values() for text in (entry.values() if isinstance(entry, dict) else [entry])
        ]
        found, waiting = set(), [*self.entries, *(name for text in texts for name in names_in(text))]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += names_in(self.properties.get(name, "0"))
        return found

    def data(self) -> dict[str, object]:
        """The fields' values."""
        used = self.used()
        return {n: x.item() if not x.ndim else x for n, (_, x) in self.fields.items() if n in used}

    def text(self, title: str) -> str:
        """The whole file."""
        used, data = self.used(), self.data()
        shown = sum(map(np.size, data.values())) <= MOST_SHOWN  # type: ignore[arg-type]
        about = "These data are its defaults." if shown else "Give it those with --data."
        body = [f'"""Translated from BUGS, for data of the same shapes. {about}"""', ""]
        for name, (kind, x) in ((name, one) for name, one in self.fields.items() if name in used):
            body += _wrapped(f"{name}: {kind}", " = " * shown, _numbers(x) * shown, 4)
        body += ["", "first_index = 1  # for summaries. The code itself counts from 0", "", "joint = Joint("]
        for name in sorted(self.entries, key=lambda name: self.lines.get(name, 10**9)):
            body += ["    " + line for line in self._entry(name)]
        body += [")", *_wrapped("keep", " = ", repr(self.keep).replace("'", '"'), 4)]
        for name, text in ((name, text) for name, text in self.properties.items() if name in used):
            body += ["", "@cached_property", f"def {name}(self):"]
            body += ["    " + line for line in _wrapped("return", " ", self._of_self(text), 8)]
        if self.start:
            values = ", ".join(f'"{name}": {_numbers(x)}' for name, x in self.start.items())
            body += [
                "",
                "def start(self, rng):",
                *("    " + line for line in _wrapped("return", " ", f"{{{values}}}", 8)),
            ]
        functions = ["\n".join(lines) + "\n\n" for name, lines in self.functions.items() if name in used]
        rest = "\n".join([*functions, f"class {title}(gibbs.Model):", textwrap.indent("\n".join(body), "    "), ""])
        return _imports(rest) + "\n\n\n" + rest

    def _entry(self, name: str) -> list[str]:
        def function(key: str, text: str, indent: int, own: tuple[str, ...] = ()) -> list[str]:
            lines = _wrapped(f"{key}=lambda {', '.join(self.reads(text, own))}".strip(), ": ", text, indent + 1)
            return [*lines[:-1], lines[-1] + ","]

        if not isinstance(entry := self.entries[name], dict):
            return function(name, entry, 8)
        parts = [*function("first", entry["first"], 12), *function("step", entry["step"], 12, ("previous", "t"))]
        length = entry["length"] if entry["length"].isdigit() else f'"{entry["length"]}"'
        return [f"{name}=Markov(", *("    " + line for line in [*parts, f"length={length},"]), "),"]

    def _of_self(self, text: str) -> str:
        tree, members = ast.parse(text), self.reads(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in members:
                node.id = f"self.{node.id}"
        return ast.unparse(tree)


def _numbers(x: Array) -> str:
    return re.sub(r"\.0\b", "", repr(x.tolist())).replace("nan", "None").replace("inf", "np.inf")


def _wrapped(head: str, joint: str, text: str, indent: int) -> list[str]:
    """One line if it fits, and otherwise several inside brackets."""
    if indent + len(head + joint + text) <= 120:
        return [head + joint + text]
    opening, inside, closing = (
        (text[0], text[1:-1], text[-1]) if re.fullmatch(r"[\[{][^@]*[\]}]", text) else ("(", text, ")")
    )
    lines = textwrap.wrap(inside, 116 - indent, break_long_words=False, break_on_hyphens=False)
    return [head + joint + opening, *("    " + line for line in lines), closing]


def _imports(code: str) -> str:
    names = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)} - set(vars(builtins))
    groups = [
        ["from functools import cached_property"] * ("cached_property" in names),
        ["import numpy as np"] * ("np" in names) + ["import scipy"] * ("scipy" in names),
        ["import gibbs", f"from gibbs import {', '.join(sorted(names & IMPORTED))}"]
        + ["from gibbs.bugs import places"] * ("places" in names),
    ]
    return "\n\n".join("\n".join(group) for group in groups if group)
