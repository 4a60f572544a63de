"""The exact test of one conditional against the joint, which both `check` and `derive` rest on."""
