"""`gibbs.derive`: from the joint to the conditionals. Start with `derive.py`; SymPy loads on first use."""
