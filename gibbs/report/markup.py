"""Markdown and LaTeX as HTML that runs nothing and fetches nothing."""

import html
from xml.etree import ElementTree

LAYOUT = {"display", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness", "width", "displaystyle"}


def mathml(latex: str, display: str = "inline") -> str:
    """MathML, which browsers draw with no script or download. What is not LaTeX stays as it was typed."""
    from latex2mathml.converter import convert_to_element

    try:
        root = convert_to_element(latex, display=display)
    except Exception:  # its errors share no base class
        return f"<code>{html.escape(latex)}</code>"
    for node in root.iter():  # it leaves entities in the text, and its own way of writing them out would unescape tags
        node.text = node.text and html.unescape(node.text)
        node.attrib = {key: value for key, value in node.attrib.items() if key in LAYOUT}
    return ElementTree.tostring(root, encoding="unicode")


def from_markdown(text: str) -> str:
    """With tables and $formulas$. Tags stay text, and a picture becomes a link."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def formula(latex: str, options: dict[str, bool]) -> str:
        return mathml(latex, "block" if options["display_mode"] else "inline")

    reader = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    reader.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        renderer=formula,
    )
    tokens = reader.parse(text)
    for token in (token for token in tokens if token.type.startswith("heading")):  # the title is the only h1
        token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return str(reader.renderer.render(tokens, reader.options, {}))
