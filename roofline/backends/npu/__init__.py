"""What the NPU back ends share: the decoding cut, layer fusion, network traits and fitted parameters."""
