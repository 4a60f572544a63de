"""From draws to decisions. Everything here works on arrays of shape (chains, draws)."""
