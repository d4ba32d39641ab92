"""Model cards, accuracy scores and model resolution."""
