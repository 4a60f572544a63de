"""The engine. It knows steps and values, and nothing of any one model. Read `sweep.py` first."""
