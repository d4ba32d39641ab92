"""The documents that `reports/build.py` writes. Only the papers' figures are constants; the rest are computed."""
