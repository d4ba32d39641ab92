"""Small graphs that together exercise every cost of a cost model."""
