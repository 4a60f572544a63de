"""Which steps a sweep takes, in which blocks, and why."""
