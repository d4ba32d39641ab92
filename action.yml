name: roofline check
description: Fail the job when an ONNX model misses its frame-rate, size or accuracy budget on a board.
branding:
  icon: activity
  color: blue

inputs:
  budget:
    description: The budget file. By default the nearest roofline.yaml, or pyproject.toml with [tool.roofline].
  models:
    description: Files, folders or globs, one a line. By default the budget file's.
  devices:
    description: Device ids or YAML files, one a line. By default the budget file's.
  min-fps:
    description: The least frame rate, in place of the budget file's.
  junit:
    description: Where to write JUnit XML.
  options:
    description: Other options of `roofline check`, one a line, as in --max-macs=5G.
  working-directory:
    description: Where to run.
    default: .
  python-version:
    description: The Python that runs roofline. The job's own is left as it is.
    default: "3.14"

runs:
  using: composite
  steps:
    # `update-environment: false` preserves the job's PATH, but also omits LD_LIBRARY_PATH. The steps below set it,
    # because Python cannot otherwise load libpython in container jobs and on some self-hosted runners.
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install roofline
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ $RUNNER_OS == Linux ]]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "$PYTHON" -m venv "$RUNNER_TEMP/roofline"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/roofline" install --quiet "$GITHUB_ACTION_PATH"

    # Inputs reach the script only as environment variables, so the shell never reads them as code.
    - name: Check the budget
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        BUDGET: ${{ inputs.budget }}
        MODELS: ${{ inputs.models }}
        DEVICES: ${{ inputs.devices }}
        MIN_FPS: ${{ inputs.min-fps }}
        JUNIT: ${{ inputs.junit }}
        OPTIONS: ${{ inputs.options }}
      run: |
        if [[ $RUNNER_OS == Linux ]]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        arguments=(check)
        add() {
          while read -r line; do
            if [[ -n $line ]]; then arguments+=("$1$line"); fi
          done <<< "${2//$'\r'/}"
        }
        add --budget= "$BUDGET"
        add --device= "$DEVICES"
        add --min-fps= "$MIN_FPS"
        add --junit= "$JUNIT"
        add "" "$OPTIONS"
        arguments+=(--)
        add "" "$MODELS"
        program="$RUNNER_TEMP/roofline/bin/roofline"
        if [[ $RUNNER_OS == Windows ]]; then program="$RUNNER_TEMP/roofline/Scripts/roofline"; fi
        COLUMNS=120 PYTHONUTF8=1 "$program" "${arguments[@]}" 2>&1
