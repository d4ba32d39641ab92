- id: roofline-check
  name: roofline check
  description: Hold ONNX models to the budget in roofline.yaml or pyproject.toml.
  entry: roofline check
  language: python
  # The budget names its own models, and a change to a card, a device or the baseline counts too.
  pass_filenames: false
  files: '(?i)(\.onnx|\.ya?ml|(^|/)pyproject\.toml|baseline[^/]*\.json)$'
