"""Simulation studies: how good is an estimator?"""
