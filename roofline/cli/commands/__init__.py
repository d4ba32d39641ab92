"""One module for each command. Each imports the API inside its function, so that `--help` starts quickly."""
