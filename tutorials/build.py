"""Run every tutorial, and write it as a notebook and as HTML:  python tutorials/build.py [FOLDER]"""

import os
import sys
import tempfile
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from nbconvert import HTMLExporter

os.environ.pop("MPLBACKEND", None)  # so that the pictures go into the notebooks
out = Path(sys.argv[1] if sys.argv[1:] else "build/tutorials")
out.mkdir(parents=True, exist_ok=True)
for script in sorted(Path(__file__).parent.glob("[0-9]*.py")):
    notebook = jupytext.read(script)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    jupytext.write(notebook, out / f"{script.stem}.ipynb")
    (out / f"{script.stem}.html").write_text(HTMLExporter().from_notebook_node(notebook)[0], encoding="utf-8")
    print(f"Built {script.stem}")
