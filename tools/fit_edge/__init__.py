"""The fit and validation of the back ends of edge devices, from devices/evidence/edge.csv."""
