"""The exercises that come with gibbs, one a file."""
