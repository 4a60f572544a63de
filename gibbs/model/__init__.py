"""Models: fields, the joint, and the meaning of each name."""
