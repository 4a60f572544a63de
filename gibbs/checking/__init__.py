"""`gibbs.check`: each step against the joint. Start with `check.py`."""
