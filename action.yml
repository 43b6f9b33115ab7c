name: Clinical encoder gate
description: Run a baseline board's own settings on new weights, and fail if they score worse.

inputs:
  baseline:
    description: The folder of the board to match.
    required: true
  encoder:
    description: >-
      The new weights: a folder, a registered name or a Hub id. If the baseline has several
      encoders, a line NAME=SOURCE for each that is yours.
    required: true
  data:
    description: The labelled notes, if the baseline was made with --data.
  corpus:
    description: The notes to pretrain on, if the baseline was made with --corpus.
  columns:
    description: The value of --columns, if the baseline was made with it.
  suite:
    description: The suite's file, if the baseline was made with one that is not at the root.
  precision:
    description: float32 or bfloat16, instead of the baseline's.
  margin:
    description: Fail if a row's mean falls significantly more than this.
  task-margin:
    description: Fail if one task falls significantly more than this.
  max-drop:
    description: Fail if a row's mean falls more than this, even by chance.
  junit:
    description: Where to write JUnit XML.
    default: gate.xml
  requirements:
    description: A file of further packages for pip, such as those that an adapter imports.
  torch-index:
    description: The package index that torch comes from.
    default: https://download.pytorch.org/whl/cpu
  cache-notes-and-weights:
    description: >-
      With true, finished jobs go into GitHub's cache. They hold the text of your notes, and
      weights, and whoever can open a pull request can read them.
    default: "false"

outputs:
  candidate:
    description: The folder of the new board.
    value: ${{ steps.prepare.outputs.candidate }}

# Inputs reach a script only through `env`. An expression inside `run` would be pasted in as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - id: prepare
      name: Choose the folders and the caches' keys
      shell: bash
      env:
        BASELINE: ${{ inputs.baseline }}
        ENCODER: ${{ inputs.encoder }}
        CACHE_JOBS: ${{ inputs.cache-notes-and-weights }}
      run: |
        if [[ $CACHE_JOBS != true && $CACHE_JOBS != false ]]; then
          echo "error: cache-notes-and-weights is true or false." >&2
          exit 2
        fi
        if [[ -z $BASELINE || ! -f $BASELINE/predictions.parquet ]]; then
          echo "error: the input baseline names no board. Is the repository checked out?" >&2
          exit 2
        fi
        # hashFiles() sees only the workspace, and the action's files are outside it.
        sum() { cksum | cut -d ' ' -f 1; }
        pins=$(sum < "$GITHUB_ACTION_PATH/constraints.txt")
        code=$(find "$GITHUB_ACTION_PATH/bench" -name '*.py' -exec cat {} + | LC_ALL=C sort | sum)
        study=$({ cat -- "$BASELINE/predictions.parquet"; printf %s "$ENCODER"; } | sum)
        # A job that sets up the Hub for itself may download private weights, which are not cached.
        hub=true
        if [[ -n ${!HF_*}${!HUGGING*} ]]; then hub=false; fi
        mkdir -p "$RUNNER_TEMP/bench"
        # A new folder each time, so that no row of an earlier run can stand in for a failing one.
        candidate=$(mktemp -d "$RUNNER_TEMP/bench/candidate.XXXXXX")
        {
          echo "candidate=$candidate"
          echo "cache-hub=$hub"
          echo "pip-key=bench-pip-$RUNNER_OS-$RUNNER_ARCH-$pins"
          echo "hub-key=bench-hub-$study"
          echo "jobs-key=bench-jobs-$RUNNER_OS-$RUNNER_ARCH-$pins-$code-$study"
        } >> "$GITHUB_OUTPUT"

    - name: Cache pip's downloads
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/bench/pip
        key: ${{ steps.prepare.outputs.pip-key }}

    - name: Cache public checkpoints
      if: steps.prepare.outputs.cache-hub == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/bench/hub
        key: ${{ steps.prepare.outputs.hub-key }}

    - name: Cache finished jobs, which hold notes and weights
      if: inputs.cache-notes-and-weights == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/bench/jobs
        key: ${{ steps.prepare.outputs.jobs-key }}-${{ github.sha }}
        restore-keys: ${{ steps.prepare.outputs.jobs-key }}-

    - id: install
      name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        REQUIREMENTS: ${{ inputs.requirements }}
        TORCH_INDEX: ${{ inputs.torch-index }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/bench/venv"
        pip=("$RUNNER_TEMP/bench/venv/bin/python" -I -m pip install --quiet --no-compile)
        pip+=(--constraint="$GITHUB_ACTION_PATH/constraints.txt")
        "${pip[@]}" --cache-dir="$RUNNER_TEMP/bench/pip" --no-deps --index-url="$TORCH_INDEX" torch
        "${pip[@]}" --cache-dir="$RUNNER_TEMP/bench/pip" "$GITHUB_ACTION_PATH"
        if [[ -n $REQUIREMENTS ]]; then
          # These may be private, so they stay out of the cache.
          "${pip[@]}" --no-cache-dir --requirement="$REQUIREMENTS"
        fi

    - id: gate
      name: Run the baseline's settings, and gate
      shell: bash
      env:
        BASELINE: ${{ inputs.baseline }}
        ENCODER: ${{ inputs.encoder }}
        DATA: ${{ inputs.data }}
        CORPUS: ${{ inputs.corpus }}
        # Not COLUMNS, which is a terminal's width.
        FIELDS: ${{ inputs.columns }}
        SUITE: ${{ inputs.suite }}
        PRECISION: ${{ inputs.precision }}
        MARGIN: ${{ inputs.margin }}
        TASK_MARGIN: ${{ inputs.task-margin }}
        MAX_DROP: ${{ inputs.max-drop }}
        JUNIT: ${{ inputs.junit }}
        CACHE_JOBS: ${{ inputs.cache-notes-and-weights }}
        CACHE_HUB: ${{ steps.prepare.outputs.cache-hub }}
        CANDIDATE: ${{ steps.prepare.outputs.candidate }}
      run: |
        bench=$RUNNER_TEMP/bench/venv/bin/bench
        if [[ $CACHE_HUB == true ]]; then
          # Without any stored login, so that only public checkpoints reach the cache.
          export HF_HUB_CACHE=$RUNNER_TEMP/bench/hub HF_HUB_DISABLE_IMPLICIT_TOKEN=1
        fi
        jobs=$RUNNER_TEMP/bench/jobs
        if [[ $CACHE_JOBS != true ]]; then
          jobs=$(mktemp -d "$RUNNER_TEMP/bench/private.XXXXXX")
          trap 'rm -rf "$jobs"' EXIT
        fi
        option() { if [[ -n $2 ]]; then options+=("--$1=$2"); fi; }

        options=(--like="$BASELINE" --out="$CANDIDATE" --cache="$jobs")
        while IFS= read -r line; do option encoder "$line"; done <<< "$ENCODER"
        option data "$DATA"
        option corpus "$CORPUS"
        option columns "$FIELDS"
        option suite "$SUITE"
        option precision "$PRECISION"
        status=0
        "$bench" run "${options[@]}" || status=$?

        # After a failed run too, so that the summary and the JUnit file say so.
        options=()
        option margin "$MARGIN"
        option task-margin "$TASK_MARGIN"
        option max-drop "$MAX_DROP"
        option junit "$JUNIT"
        "$bench" gate "${options[@]}" -- "$CANDIDATE" "$BASELINE"
        if [[ $status != 0 ]]; then exit "$status"; fi
        if [[ $CACHE_JOBS == true ]]; then "$bench" cache prune --cache="$jobs" --max-size=2GB; fi
