"""`Layout`: the Python name for each piece and each variable, and where a reference finds its elements.

A variable has two layers. Its known values come from the data and from constant pieces, and they become fields and
properties. Over those lie its random pieces, which become entries of the joint.
"""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np

from gibbs.bugs.arrays import Arrays
from gibbs.bugs.code import Code, filled, indexed
from gibbs.bugs.faults import Limits, reads
from gibbs.bugs.pieces import Piece, end_to_end, side_by_side
from gibbs.bugs.placing import Placed
from gibbs.bugs.source import Module, python_name
from gibbs.bugs.syntax import Call, Expression, Ref, is_range, parts_of, refs_in
from gibbs.bugs.writer import Counter, Source, Writer, spread

Finder = Callable[[Ref], Source | Code]


class Layout:
    """For a model of these pieces."""

    def __init__(self, pieces: list[Piece], arrays: Arrays) -> None:
        self.pieces, self.arrays, self.module = pieces, arrays, Module()
        self.limits = Limits([piece.placed for piece in pieces], arrays)
        self.own: dict[str, list[Piece]] = {name: [] for name in arrays.values}
        for piece in pieces:
            self.own[piece.placed.name].append(piece)
        self.names: dict[str, str] = {}  # of each whole variable
        self.data: dict[str, Source] = {}  # the fields, and the same as properties with 0 for NA
        self.filled: dict[str, Source] = {}
        self._made: dict[object, Source] = {}
        self._counters: dict[object, str] = {}

    # Which pieces a reference needs.

    def needed(self, ref: Ref, one: Placed, only_known: bool = False) -> tuple[list[Piece], bool]:
        """The pieces that hold its elements, and whether any lie in the data."""
        left = np.zeros(self.arrays.known[ref.name].size + 1, bool)
        left[self.arrays.elements(ref, one.passes)] = True
        left, found = left[:-1], []
        if only_known or self.arrays.known[ref.name].ravel()[left].all():
            pieces = [piece for piece in self.own[ref.name] if piece.placed.is_constant]
        else:
            pieces = sorted(self.own[ref.name], key=lambda piece: not piece.is_random)
        for piece in (p for p in pieces if p.is_random or p.placed.is_constant):
            if left[piece.placed.flat].any():
                found.append(piece)
                left[piece.placed.flat] = False
        return found, ref.name in self.arrays.data and bool(left.any())

    # Names.

    def name_all(self, apart: Collection[str], renamed: Collection[str]) -> None:
        """Those `renamed` gain an underscore. For those `apart`, the entry and its data need different names."""
        module, arrays = self.module, self.arrays
        for name in sorted(self.own, key=lambda name: "." in name):
            is_member = arrays.known[name].any() or name in arrays.data
            self.names[name] = module.fresh(
                python_name(name, bool(is_member)) + "_" * (name in renamed), numbered=False
            )
        indices = self._used_as_indices()
        for name, own in self.own.items():
            whole, size = self.names[name], arrays.known[name].size
            main = [piece for piece in own if not piece.placed.is_constant] or own
            plain = len(main) == 1 and main[0].starts is not None and main[0].shape == arrays.shape(name)
            plain = plain and not main[0].shift and name not in apart and main[0].law != "dloglik"
            plain = plain and (main[0].placed.relation.stochastic or name not in arrays.data)
            for piece in own:
                alone = piece.placed.is_constant and piece.shape == arrays.shape(name) and piece.starts is not None
                is_data = alone and name not in arrays.data and (plain or not any(p.is_random for p in own))
                piece.name = (
                    whole
                    if (plain and piece is main[0]) or is_data
                    else module.fresh(f"{whole.rstrip('_')}_{_suffix(piece, own)}")
                )
            if name in arrays.data and size:
                mixed = any(piece.placed.is_constant or (piece.is_random and not plain) for piece in own)
                self._add_field(name, module.fresh(f"{whole}_data") if mixed else whole, name in indices)

    def _add_field(self, name: str, field: str, is_index: bool) -> None:
        x = self.arrays.data[name]
        complete, whole = (
            not np.isnan(x).any(),
            is_index and not np.any(np.nan_to_num(x) % 1) and np.nanmax(np.abs(x), initial=0) < 1e15,
        )
        kinds = ["int", "gibbs.Integers"] if whole else ["float", "gibbs.Vector", "gibbs.Matrix", "gibbs.Numbers"]
        kind = "float | None" if not (complete or x.ndim) else kinds[min(x.ndim, len(kinds) - 1)]
        self.module.fields[field] = kind, x.astype(int) if whole and complete else x
        self.data[name] = self.filled[name] = Source(
            field, (0,) * x.ndim, x.shape, int if whole and complete else float
        )
        if not complete:
            text = f"np.nan_to_num({field})" + ".astype(int)" * bool(whole)
            self.module.properties[known := self.module.fresh(f"{self.names[name]}_known")] = text
            self.filled[name] = self.data[name]._replace(text=known, kind=int if whole else float)

    def _used_as_indices(self) -> set[str]:
        """The variables behind indices, ranges and loops. Those are held as integers where they can be."""

        def inside(x: Expression) -> list[Expression]:
            return (
                parts_of(x) if isinstance(x, Ref) or is_range(x) else [e for part in parts_of(x) for e in inside(part)]
            )

        relations = [piece.placed.relation for piece in self.pieces]
        roots = [e for r in relations for x in (r.target, *r.expressions) for e in inside(x)]
        waiting = [ref.name for ref in refs_in(*roots, *(over for r in relations for _, over in r.loops))]
        found = set()
        while waiting:
            if (name := waiting.pop()) not in found and name in self.own:
                found.add(name)
                waiting += [r.name for p in self.own[name] if not p.placed.relation.stochastic for r in reads(p.placed)]
        return found

    # Writing a relation's expressions.

    def writer(self, one: Placed, scope: dict[str, Counter], find: Finder | None = None) -> Writer:
        """With these meanings for its counters."""
        find = find or partial(
            self.find, one=one, in_rows=any(c.code.axes == (0,) and not c.ends for c in scope.values())
        )
        fixed = partial(self.arrays.fixed, passes=one.passes)
        return Writer(scope, find, fixed, lambda index: self.limits.of(index, one)[0] < 1, self.arrays.shape)

    def scope(self, piece: Piece) -> dict[str, Counter]:
        """A box has an axis for each loop. Otherwise there is one for all the passes, and each counter is an array."""
        one, found = piece.placed, {}
        if piece.starts is None:
            return {name: Counter(Code(self._listed(name, one), (0,), (), int)) for name in one.passes}
        for axis, name in enumerate(piece.loops):
            low, high = (
                self.writer(one, {}).code(end).integer().squeezed() for end in parts_of(dict(one.relation.loops)[name])
            )
            found[name] = Counter(Code(f"np.arange({low.text}, {high.plus(1).text})", (axis,), (), int), (low, high))
        return found

    def loops(self, one: Placed, outer: Mapping[str, str] = {}) -> tuple[dict[str, Counter], list[str]]:
        """For plain Python loops: the counters, and a `for` clause for each; or an `if`, for one that is `outer`."""
        scope, clauses = dict[str, Counter](), []
        for name, over in one.relation.loops:
            writer, own = self.writer(one, dict(scope)), python_name(name)
            if isinstance(over, Call) and is_range(over):
                low, high = (writer.code(end).integer().squeezed() for end in over.args)
                values = f"range({low.text}, {high.plus(1).text})"
            else:
                values = f"np.ravel({writer.code(over).integer().text})"
            if own not in self._counters:
                self._counters[own] = self.module.fresh(own)
            self.module.counters.add(self._counters[own])
            own = outer.get(name, self._counters[own])
            scope[name] = Counter(Code(own, (), (), int))
            clauses.append(f"{'if' if name in outer else 'for'} {own} in {values}")
        return scope, clauses

    def _listed(self, name: str, one: Placed) -> str:
        """A property that holds a counter's value in each pass."""
        if (key := (name, one.relation.loops)) not in self._counters:
            scope, clauses = self.loops(one)
            self._counters[key] = self.module.fresh(f"each_{python_name(name)}")
            self.module.properties[self._counters[key]] = f"np.array([{scope[name].code.text} {' '.join(clauses)}])"
        return self._counters[key]

    def find(self, ref: Ref, one: Placed, in_rows: bool = False, gaps: bool = False) -> Source | Code:
        """With `gaps`, it reads only the known values, and the others are NaN."""
        pieces, in_data = self.needed(ref, one, only_known=gaps)
        holes = gaps and not self.arrays.known[ref.name].ravel()[self.arrays.elements(ref, one.passes)].all()
        if in_data and not pieces:
            is_entry = any(piece.name == self.data[ref.name].text for piece in self.own[ref.name])
            return (self.data if gaps or is_entry else self.filled)[ref.name]
        if len(pieces) == 1 and not (in_data or holes):
            (piece,) = pieces
            if piece.starts is not None:
                return piece.source
            if in_rows and np.array_equal(self.arrays.elements(ref, one.passes), piece.placed.elements):
                return Code(piece.code.text, (0,), piece.placed.shape, piece.kind)
        source = self.assembled(ref.name, pieces, in_data, "np.nan" if holes else "0")
        return source._replace(is_padded=not holes and self._takes_whole_rows(ref, one))

    def _takes_whole_rows(self, ref: Ref, one: Placed) -> bool:
        """Whether a reference's range starts at 1 and covers all that is defined along the last axis."""
        match ref.indices[-1:]:
            case (Call(":", (1.0, _)),):
                defined, elements = self.arrays.known[ref.name].copy(), self.arrays.elements(ref, one.passes)
                for piece in self.own[ref.name]:
                    defined.ravel()[piece.placed.flat] = True
                counts = defined.sum(axis=-1).ravel()[elements[:, :1] // defined.shape[-1]]
                return np.array_equal(counts, np.sum(elements >= 0, axis=1, keepdims=True))
        return False

    def whole(self, name: str) -> Source:
        """A variable, with all its pieces."""
        pieces = [piece for piece in self.own[name] if piece.is_random or piece.placed.is_constant]
        return self.assembled(name, pieces, False, "0")

    def assembled(self, name: str, pieces: list[Piece], in_data: bool, filler: str) -> Source:
        """An array of the variable's shape that holds these pieces, and perhaps its data."""
        module, shape, whole = self.module, self.arrays.shape(name), self.names[name]
        every = [piece for piece in self.own[name] if piece.is_random or piece.placed.is_constant]
        constant = [piece for piece in every if not piece.is_random]
        if {*pieces} >= {*every} - {*constant} and any(piece.is_random for piece in pieces):
            pieces = every  # so that all such references share one entry, under the variable's own name
        covered = sum(piece.placed.flat.size for piece in pieces if piece.is_random or pieces == constant)
        is_whole = {*pieces} == {*every} and (filler == "0" or any(p.name == whole for p in self.own[name]))
        in_data = name in self.data and (in_data or is_whole) and covered < math.prod(shape)
        if (key := (name, frozenset(pieces), in_data, filler)) not in self._made:
            pieces = sorted(pieces, key=lambda piece: piece.is_random)
            if len(pieces) == 1 and pieces[0].name == whole and not in_data:
                return pieces[0].source
            is_free = whole not in {*module.entries, *module.properties, *module.fields, *(p.name for p in every)}
            own = whole if is_whole and is_free else module.fresh(f"{whole}_so_far")
            text, kind = self._joined(name, own, pieces, in_data, filler)
            random = [piece for piece in pieces if piece.is_random]
            (module.entries if random else module.properties)[own] = text
            module.lines[own] = max((piece.placed.relation.line for piece in pieces), default=0)
            self._made[key] = Source(own, (0,) * len(shape), shape, kind)
        return self._made[key]

    def _joined(self, name: str, own: str, pieces: list[Piece], in_data: bool, filler: str) -> tuple[str, type]:
        shape, parts = self.arrays.shape(name), [piece.code for piece in pieces]
        if in_data:
            data = (self.filled if filler == "0" else self.data)[name]
            parts.insert(0, Code(data.text, (), shape, data.kind))
        kind = int if filler == "0" and all(part.kind is int for part in parts) else float
        if not in_data and len(pieces) == 1 and pieces[0].starts is not None and pieces[0].shape == shape:
            return parts[0].text, kind
        if not in_data and (text := side_by_side(pieces, shape)):
            return text, kind
        indices = ["np.s_[...]"] * in_data
        for piece in pieces:
            writer = self.writer(piece.placed, self.scope(piece))
            found = writer.indices(piece.placed.relation.target, Source("", (0,) * len(shape), shape))
            texts = spread(found, (0,)) if piece.starts is None else [one.span or one.code.text for one in found]
            indices.append(indexed("np.s_", texts) if set(texts) - {":"} else "np.s_[...]")
        self.module.properties[where := self.module.fresh(f"{own.rstrip('_')}_places")] = (
            f"places({', '.join([str(shape), *indices])})"
        )
        return filled("{0}[{1}]", end_to_end(parts, filler), where), kind


def _suffix(piece: Piece, own: list[Piece]) -> str:
    relation = piece.placed.relation
    fixed = [str(one.values[0, 0]) for one in piece.placed.picks if one.values.size == 1 and not one.is_vector]
    alike = [other for other in own if other.placed.is_constant == piece.placed.is_constant]
    role = (
        "fixed"
        if piece.placed.is_constant
        else "part"
        if not relation.stochastic
        else "free"
        if piece.is_random
        else "obs"
    )
    which = role + str(alike.index(piece) + 1) * (len(alike) > 1)
    which = "_".join(fixed) if fixed and (len(alike) > 1 or not piece.shape) else which
    return "from0" if piece.shift and len(own) == 1 else which + "_from0" * piece.shift
