"""Reading a user's data file into a model's fields. Start with `read.py`."""
