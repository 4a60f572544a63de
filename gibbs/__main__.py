"""`python -m gibbs`."""

from gibbs.cli import main

main()
