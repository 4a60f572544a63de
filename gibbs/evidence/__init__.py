"""The marginal likelihood, p(data), from a run: by Chib's method, or by bridge sampling."""
