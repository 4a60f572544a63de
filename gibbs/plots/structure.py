"""The model's graph."""

import numpy as np
from matplotlib.axes import Axes

from gibbs.errors import GibbsError
from gibbs.model.building import graph_of
from gibbs.model.model import Model
from gibbs.plots.style import BLACK, SKY, axes, label
from gibbs.types import Values


def graph(model: Model, ax: Axes | None = None) -> Axes:
    """Each variable, with arrows from its parents. Observed ones are shaded, and factors are square."""
    joint = graph_of(model)
    if not joint.nodes:
        raise GibbsError("The graph comes from the joint, and this model has none.")
    parents = {name: [p for p in joint.parents_of(name) if p in joint.nodes] for name in joint.nodes}
    depth: dict[str, int] = {}
    for name in joint.nodes:
        depth[name] = 1 + max((depth[parent] for parent in parents[name]), default=-1)
    for name in reversed(list(joint.nodes)):  # each sits just above its nearest child, so that arrows stay short
        depth[name] = min((depth[child] - 1 for child in joint.children(name)), default=depth[name])
    rows = [[name for name in joint.nodes if depth[name] == level] for level in range(max(depth.values()) + 1)]
    ax, boxes = axes(ax, size=(max(3, 1.5 * max(map(len, rows))), 1.1 * len(rows) + 0.3)), {}
    for level, row in enumerate(rows):
        for i, name in enumerate(row):
            shape = np.shape(joint.example.get(name, 0))
            text = label(name) + f"\n({' × '.join(map(str, shape))})" * bool(shape)
            text += f"\n{label(name)}[t-1] → {label(name)}[t]" * (name in joint.sequences)
            box = {"boxstyle": "square" if name in joint.factors else "round,pad=0.5", "ec": BLACK}
            box["fc"] = SKY if name in joint.observed else "white"
            boxes[name] = ax.text(i - (len(row) - 1) / 2, -level, text, ha="center", va="center", bbox=box)
    for child, names in parents.items():
        for parent in names:
            bend = 0.4 * (depth[child] - depth[parent] > 1)
            arrow: Values = {"arrowstyle": "-|>", "color": BLACK, "connectionstyle": f"arc3,rad={bend}"}
            arrow |= {"patchA": boxes[parent].get_bbox_patch(), "patchB": boxes[child].get_bbox_patch()}
            ax.annotate("", boxes[child].get_position(), boxes[parent].get_position(), arrowprops=arrow)
    half = max(map(len, rows)) / 2
    ax.set(xlim=(-half, half), ylim=(0.5 - len(rows), 0.5))
    ax.set_axis_off()
    return ax
