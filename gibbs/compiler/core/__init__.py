"""What any compiled sweep needs: its source, the families, checks that match Python's, and the cache."""
