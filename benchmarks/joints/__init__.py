"""Models that have a joint and no conditionals, for gibbs and its peers."""
