name: Tsugi
description: Turns a labelled issue into a draft pull request, and a review of that pull request into a follow-up commit
branding:
  icon: git-pull-request
  color: yellow

inputs:
  model:
    description: The model, as PROVIDER/NAME. By default, a good one for the API key that is in the step's environment.
  api-base:
    description: The address of an OpenAI-compatible server
  max-steps:
    description: The most model calls in a run
  cost-limit:
    description: The most that a run may cost, in US dollars
  image:
    description: A container image to work in. Overrides .tsugi.yaml.
  setup:
    description: A command that installs the project's dependencies. Overrides .tsugi.yaml.
  test-command:
    description: The command that runs the project's tests. Overrides .tsugi.yaml.
  lint-command:
    description: The command that lints the project. Overrides .tsugi.yaml.
  label:
    description: The label that starts a run
    default: agent-fix
  allow-workflow-changes:
    description: Whether to push a patch that changes what CI runs. The token then needs the workflow scope.
    default: "false"
  allow-failing-checks:
    description: Whether to push a patch even if a check regressed or ran no test
    default: "false"
  token:
    description: A token that may write the repository's contents, issues and pull requests
    default: ${{ github.token }}

outputs:
  outcome:
    description: opened, updated, no-fix, failed or ignored
    value: ${{ steps.run.outputs.outcome }}
  pull-request:
    description: The address of the pull request, if there is one
    value: ${{ steps.run.outputs.pull-request }}

runs:
  using: composite
  steps:
    - name: Build Tsugi
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --ignore-scripts --no-audit --no-fund && node scripts/build.js

    - name: Install bubblewrap
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -qq bubblewrap
        # Ubuntu denies user namespaces to programs without an AppArmor profile. The runner is discarded after the job.
        sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0

    - name: Restore the set-up cache
      id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tsugi-cache
        key: tsugi-${{ runner.os }}-${{ runner.arch }}
        restore-keys: tsugi-${{ runner.os }}-${{ runner.arch }}-

    # Inputs reach the command as environment variables, and the event as a file, to prevent shell injection.
    - name: Run Tsugi
      id: run
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        XDG_CACHE_HOME: ${{ runner.temp }}/tsugi-cache
        MODEL: ${{ inputs.model }}
        API_BASE: ${{ inputs.api-base }}
        MAX_STEPS: ${{ inputs.max-steps }}
        COST_LIMIT: ${{ inputs.cost-limit }}
        IMAGE: ${{ inputs.image }}
        SETUP: ${{ inputs.setup }}
        TEST_COMMAND: ${{ inputs.test-command }}
        LINT_COMMAND: ${{ inputs.lint-command }}
        LABEL: ${{ inputs.label }}
        ALLOW_WORKFLOW_CHANGES: ${{ inputs.allow-workflow-changes }}
        ALLOW_FAILING_CHECKS: ${{ inputs.allow-failing-checks }}
      run: |
        flags=("--output-dir=$RUNNER_TEMP/tsugi" "--label=$LABEL")
        [[ -z $MODEL ]] || flags+=("--model=$MODEL")
        [[ -z $API_BASE ]] || flags+=("--api-base=$API_BASE")
        [[ -z $MAX_STEPS ]] || flags+=("--max-steps=$MAX_STEPS")
        [[ -z $COST_LIMIT ]] || flags+=("--cost-limit=$COST_LIMIT")
        [[ -z $IMAGE ]] || flags+=("--image=$IMAGE")
        [[ -z $SETUP ]] || flags+=("--setup=$SETUP")
        [[ -z $TEST_COMMAND ]] || flags+=("--test-command=$TEST_COMMAND")
        [[ -z $LINT_COMMAND ]] || flags+=("--lint-command=$LINT_COMMAND")
        [[ $ALLOW_WORKFLOW_CHANGES != true ]] || flags+=(--allow-workflow-changes)
        [[ $ALLOW_FAILING_CHECKS != true ]] || flags+=(--allow-failing-checks)
        # Merging stderr into stdout keeps all output between ::stop-commands:: and its end token.
        exec node "$GITHUB_ACTION_PATH/dist/cli.js" ci "${flags[@]}" 2>&1

    - name: Keep the trajectory and the patch
      if: always()
      uses: actions/upload-artifact@v4
      with:
        name: tsugi-${{ github.job }}-${{ github.run_attempt }}
        path: ${{ runner.temp }}/tsugi
        if-no-files-found: ignore

    - name: Name the set-up cache by its entries
      id: cache
      if: always()
      shell: bash
      run: |
        cd "$RUNNER_TEMP/tsugi-cache/tsugi/set-up" 2>/dev/null || exit 0
        echo "key=tsugi-$RUNNER_OS-$RUNNER_ARCH-$(stat -c '%n %Y' -- * | sha256sum | cut -c -32)" >>"$GITHUB_OUTPUT"

    - name: Save the set-up cache
      if: always() && steps.cache.outputs.key && steps.cache.outputs.key != steps.restore.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tsugi-cache
        key: ${{ steps.cache.outputs.key }}
