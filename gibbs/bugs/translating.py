"""From a program and its data to a module: each piece becomes a property, or an entry of the joint."""

import graphlib
from collections.abc import Callable, Iterable

import numpy as np
import scipy

from gibbs.bugs import recurrences
from gibbs.bugs.arrays import Arrays
from gibbs.bugs.code import Code, Unusable, as_size, filled
from gibbs.bugs.faults import reads, refuse_a_cycle, refuse_faults, refuse_impossible
from gibbs.bugs.functions import density_method
from gibbs.bugs.laws import law_of, lengths, stand_in, value_of
from gibbs.bugs.layout import Layout
from gibbs.bugs.pieces import Piece
from gibbs.bugs.placing import Placed, Placer, at_line
from gibbs.bugs.recurrences import Chain
from gibbs.bugs.rewriting import rewritten, unrolled
from gibbs.bugs.source import Module
from gibbs.bugs.syntax import MOST_RELATIONS, BugsError, Program, Ref, Relation, parts_of, refs_in
from gibbs.bugs.writer import Source, Writer
from gibbs.errors import GibbsError
from gibbs.types import Array

MOST_KEPT = 100  # elements of a variable that is stored by default


class Unroll(Exception):
    """These relations read each other in no order that one loop can follow."""


def translate(program: Program, data: dict[str, Array], inits: dict[str, Array]) -> Module:
    """Rewrite the relations until all can be translated, and translate them."""
    while len(program.relations) <= 3 * MOST_RELATIONS:
        placer = Placer(program, data)
        placed, changes = placer.run(), dict[Placed, list[Relation]]()
        refuse_faults(placed, placer.arrays)
        for one in placed:
            with at_line(one.relation):
                changes[one] = rewritten(one, placer.arrays)
        if all(changes[one] == [one.relation] for one in placed):
            try:
                return Translator(placed, placer.arrays).module(inits)
            except Unroll as tangled:
                for one in tangled.args:
                    with at_line(one.relation):
                        changes[one] = unrolled(one, "a recurrence that follows no single counter")
        program = program._replace(relations=[relation for one in placed for relation in changes[one]])
    raise GibbsError(
        f"with its ragged loops written out, the model is over the limit of {3 * MOST_RELATIONS:,} statements."
    )


def components(pieces: list[Piece], needs: Callable[[Piece], Iterable[Piece]]) -> list[tuple[list[Piece], bool]]:
    """Groups of pieces that all need each other, each after those that it needs; and whether each is a recurrence."""
    number = {piece: i for i, piece in enumerate(pieces)}
    links = np.array([(number[p], number[other]) for p in pieces for other in needs(p)], int).reshape(-1, 2)
    matrix = scipy.sparse.coo_array((np.ones(len(links)), tuple(links.T)), (len(pieces),) * 2)
    labels = scipy.sparse.csgraph.connected_components(matrix, connection="strong")[1]
    order, looped = graphlib.TopologicalSorter(dict.fromkeys(labels.tolist(), ())), set()
    for later, earlier in labels[links].tolist():
        looped.add(later) if later == earlier else order.add(later, earlier)
    return [([pieces[i] for i in np.flatnonzero(labels == label)], label in looped) for label in order.static_order()]


class Translator:
    """For relations that need no rewriting."""

    def __init__(self, placed: list[Placed], arrays: Arrays) -> None:
        if not any(one.relation.stochastic for one in placed):
            raise GibbsError("the model has no random variable. Define one with ~.")
        self.arrays, self.as_written = arrays, [Piece.of(one, arrays) for one in placed]
        self.layout = Layout(self.as_written, arrays)
        self.chains: dict[Piece, Chain] = {}
        self.stood_in: set[Piece] = set()
        for one in placed:
            with at_line(one.relation):
                self.layout.limits.refuse_stray_indices(one)
        for group in [group for group, looped in components(self.as_written, self._needs) if looped]:
            refuse_a_cycle([piece.placed for piece in group], arrays)
            self._break(group)

    def _break(self, group: list[Piece]) -> None:
        """Take the random pieces out of a recurrence."""
        random, layout = [piece for piece in group if piece.law], self.layout
        t_is_free = not any(piece.is_random for piece in layout.own.get("t", ()))
        if random and t_is_free and (chain := recurrences.as_chain(group, layout)):
            self.chains[chain.whole] = chain
            pieces = [
                chain.whole if p is chain.replaces[0] else p for p in layout.pieces if p not in chain.replaces[1:]
            ]
            self.layout = Layout(pieces, self.arrays)
            self.layout.limits = layout.limits
        elif all(piece.placed.passes for piece in random) or not any(piece.placed.passes for piece in group):
            self.stood_in.update(random)
        else:
            raise Unroll(*(piece.placed for piece in group))

    def _needs(self, piece: Piece) -> list[Piece]:
        """Those that must be defined first."""
        chain, layout = self.chains.get(piece), self.layout
        own = [chain.first.placed, chain.step.placed] if chain else [] if piece in self.stood_in else [piece.placed]
        found = [other for one in own for ref in reads(one) for other in layout.needed(ref, one)[0]]
        relation = piece.placed.relation
        shaping = [ref.name for ref in refs_in(*parts_of(relation.target), *dict(relation.loops).values())]
        shaping += [piece.placed.name] * bool(piece.law)
        constants = [p for name in shaping for p in layout.own.get(name, ()) if p.placed.is_constant and p is not piece]
        return [other for other in found if not (chain and other is piece)] + (
            constants if not piece.placed.is_constant or piece.placed.name not in shaping else []
        )

    def module(self, inits: dict[str, Array]) -> Module:
        """The translation."""
        layout, module = self.layout, self.layout.module
        layout.name_all(self._reading_their_own_data(), ["t"] * bool(self.chains))
        for piece in layout.pieces:
            piece.kind = int if piece.is_discrete and piece.is_random else float
            module.lines[piece.name] = piece.placed.relation.line
        for group, looped in components(layout.pieces, self._needs):
            with at_line(group[0].placed.relation):
                if not looped:
                    self._define(group[0])
                elif recurrences.schedule(group, self.arrays):
                    recurrences.add_loop(group, layout)
                elif any(piece.placed.passes for piece in group):
                    raise Unroll(*(piece.placed for piece in group))
                else:
                    raise Unusable("these vectors read parts of each other. Define them element by element.")
        for piece in (piece for piece in layout.pieces if piece in self.stood_in):
            with at_line(piece.placed.relation):
                self._add_factor(piece)
        wholes = {
            name: layout.whole(name).text
            for name, own in layout.own.items()
            if any(p.is_random and p.law != "dloglik" for p in own)
        }
        module.keep, module.start = self._kept(wholes), self._starts(inits)
        self._add_deviance()
        module.name_lookups()
        return module

    def _reading_their_own_data(self) -> set[str]:
        own, found = self.layout.own, set()
        parents = {
            name: {ref.name for p in pieces if p.is_random or p.law for ref in reads(p.placed)}
            for name, pieces in own.items()
        }
        for name in (n for n in own if self.arrays.known[n].any() and any(p.law for p in own[n])):
            seen, waiting = set[str](), [*parents[name]]
            while waiting:
                waiting += parents[other] - seen if (other := waiting.pop()) not in seen else ()
                seen.add(other)
            found |= {name} & seen if not any(p in self.chains or p in self.stood_in for p in own[name]) else set()
        return found

    def _writer(self, piece: Piece) -> Writer:
        return self.layout.writer(piece.placed, self.layout.scope(piece))

    def _define(self, piece: Piece) -> None:
        module, one, writer = self.layout.module, piece.placed, self._writer(piece)
        if not one.relation.stochastic:
            code = value_of(piece, writer)
            if isinstance(one.relation.value, float) and piece.name != self.layout.names[one.name]:
                piece.name, piece.kind = code.text, code.kind  # a plain number is clearer than a name for it
                return
            (module.properties if one.is_constant else module.entries)[piece.name], piece.kind = code.text, code.kind
            return
        if piece.law == "dloglik":
            module.entries[piece.name] = f"Factor({self._log_likelihood(piece, writer)})"
            return
        name, observed, sizes = piece.name, self.arrays.known[one.name].ravel()[one.flat].any(), lengths(writer)
        if (chain := self.chains.get(piece)) and chain.time != piece.loops[0]:
            name = module.fresh(f"{piece.name}_by_time")
            module.entries[piece.name], module.lines[name] = f"{name}.T", one.relation.line
        if observed:
            data = self._observations(piece).plus(-piece.shift).text
            if (data := data if name == piece.name else filled("{0}.T", data)) != name:
                module.properties[name] = data
        if chain:
            module.entries[name] = recurrences.markov(chain, self.layout)
        else:
            module.entries[name] = (
                stand_in(piece, writer)
                if piece in self.stood_in
                else law_of(piece, writer, tuple(sizes), {} if observed else sizes)
            )

    def _observations(self, piece: Piece) -> Code:
        """Its data, with NaN for the gaps."""
        layout, one = self.layout, piece.placed

        def find(ref: Ref) -> Source | Code:
            return layout.find(ref, one, piece.starts is None, gaps=ref is one.relation.target)

        return layout.writer(one, layout.scope(piece), find).code(one.relation.target)

    def _log_likelihood(self, piece: Piece, writer: Writer) -> str:
        args = parts_of(piece.placed.relation.value)
        if len(args) != 1 or (code := writer.code(args[0]).number()).shape:
            raise Unusable("`dloglik` takes one number.")
        sizes = lengths(writer)
        return (
            code.text
            if code.axes == tuple(sizes)
            else filled(f"{{0}} * np.ones({as_size(list(sizes.values()))})", code.aligned(tuple(sizes), 0))
        )

    def _density(self, piece: Piece, value: str) -> str:
        writer = self._writer(piece)
        law = law_of(piece, writer, tuple(lengths(writer)), {})
        return filled(f"{{0}}.{density_method(law, piece.is_discrete)}({{1}})", law, value)

    def _add_factor(self, piece: Piece) -> None:
        module, text = self.layout.module, self._density(piece, piece.name)
        if piece.is_discrete and piece.law not in ("dbern", "dcat"):  # their stand-ins are flat
            text += f" - {module.entries[piece.name]}.log_density({piece.name})"
        module.entries[name := module.fresh(f"{piece.name}_density")] = f"Factor({text})"
        module.lines[name] = piece.placed.relation.line

    def _add_deviance(self) -> None:
        """-2 × the log density of the observed values."""
        layout, terms = self.layout, []
        for piece in (piece for piece in self.as_written if piece.law and "deviance" not in layout.own):
            one, writer = piece.placed, self._writer(piece)
            seen = self.arrays.known[one.name].ravel()[one.elements].all(axis=1)
            if piece.law == "dloglik":
                terms.append(f"np.sum({self._log_likelihood(piece, writer)})")
            elif seen.any() and " " not in one.name:
                each = self._density(piece, writer.code(one.relation.target).plus(-piece.shift).text)
                if not seen.all():
                    present = f"~np.isnan({self._observations(piece).text})" + ".any(axis=-1)" * len(one.shape)
                    layout.module.properties[mask := layout.module.fresh(f"{layout.names[one.name]}_seen")] = present
                    each = f"np.where({mask}, {each}, 0.0)"
                terms.append(f"np.sum({each})")
        if 0 < len(terms) < 100:
            layout.module.entries[layout.module.fresh("deviance")] = filled("-2 * {0}", " + ".join(terms))

    def _kept(self, wholes: dict[str, str]) -> list[str]:
        """The unknowns, and what is computed only to be looked at; but not long arrays, if there is anything else."""
        layout, known = self.layout, self.arrays.known
        read = {ref.name for piece in self.as_written for ref in reads(piece.placed)}
        unknown = {
            name
            for name in wholes
            if any(p.law and p.is_random and not known[name].ravel()[p.placed.flat].any() for p in layout.own[name])
        }
        logical = {name for name in wholes if not any(p.law for p in layout.own[name])}
        wanted = [
            name
            for name in dict.fromkeys(p.placed.name for p in layout.pieces)
            if name in unknown or (name in logical and (name not in read or known[name].size == 1))
        ]
        return [wholes[name] for name in [name for name in wanted if known[name].size <= MOST_KEPT] or wanted or wholes]

    def _starts(self, inits: dict[str, Array]) -> dict[str, Array]:
        """Values for logical nodes are passed over, and so are those of a piece that has only some."""
        found = {}
        for piece in (
            p for p in self.layout.pieces if p.law and p.law != "dloglik" and p.is_random and p.placed.name in inits
        ):
            name, x = piece.placed.name, inits[piece.placed.name]
            if np.squeeze(x).shape != np.squeeze(self.arrays.known[name]).shape:
                raise BugsError(
                    piece.placed.relation.line,
                    f"`{name}` has shape {self.arrays.shape(name)}, but its start has shape {x.shape}.",
                )
            for one in (p.placed for p in self.as_written if p.law and p.placed.name == name):
                with at_line(one.relation):
                    refuse_impossible(one, self.arrays, x)
            start = (
                np.where(self.arrays.known[name].ravel(), self.arrays.values[name].ravel(), x.ravel())[piece.order]
                - piece.shift
            )
            if piece.law == "ddirch" and np.allclose(totals := start.sum(axis=-1, keepdims=True), 1, atol=0.02):
                start = start / totals  # they are often typed as 0.333
            if not np.isnan(start).any() and not (
                start.size > 1 and not np.ptp(start) and self._has_free_parents(piece, inits)
            ):
                turned = piece in self.chains and self.chains[piece].time != piece.loops[0]
                found[f"{piece.name}_by_time" if turned else piece.name] = np.asarray(start.T if turned else start)
        return found

    def _has_free_parents(self, piece: Piece, inits: dict[str, Array]) -> bool:
        """Then starts that are all alike are passed over too: the search would give them a spread of zero."""
        waiting, seen = [piece], {piece}
        for one in waiting:  # it grows
            waiting += (
                new := [p for p in self._needs(one) if p.is_random and p not in seen and (one is piece or not one.law)]
            )
            seen.update(new)
        return any(p.law and p.placed.name not in inits for p in waiting)
