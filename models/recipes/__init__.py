"""The recipes that generate the catalogue. `python -m models.recipes` rebuilds it; see docs/catalogue.md."""
