"""The likelihood of each observation at each draw, and what is made from it: LOO, WAIC, DIC and power scaling."""
