import pytest

import gibbs
from gibbs.model.building import graph_of
from gibbs.model.density import log_density
from gibbs.model.fields import as_data


@pytest.fixture
def translated(tmp_path):
    """The model whose file holds this text, which may be just the inside of `model { }`."""

    def translate(text, inits=None, **data):
        (path := tmp_path / "example.bug").write_text(text if "model" in text else f"model {{\n{text}\n}}")
        return gibbs.from_bugs(path, data, inits)

    return translate


@pytest.fixture
def at(translated):
    """The joint's log density where the unknowns have these values, given as BUGS has them; and the state there."""

    def evaluate(text, values, **data):
        start = (model := translated(text, values, **data)).start(None)
        graph = graph_of(model, start=start)
        assert start.keys() == set(graph.unknowns)
        state = graph.state({name: as_data(graph.drawn[name]) for name in start})
        return log_density(graph, state), state

    return evaluate
