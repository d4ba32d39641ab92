"""Checking models against budgets in CI (`check`)."""
