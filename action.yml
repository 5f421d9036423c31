name: sreview
description: Reviews a change with an isolated model, and runs the reviewer's evidence before believing it.
branding:
  icon: check-circle
  color: green

inputs:
  api-key:
    description: The API key, for Anthropic or for the OpenAI provider that `args` names. With no credentials, only the checks and guards run, and the report says so.
  github-token:
    description: Posts the review. It needs to write to pull requests.
    default: ${{ github.token }}
  range:
    description: The change, such as origin/main...HEAD. By default, the pull request, merge group or push.
  dismiss:
    description: Ids of findings to dismiss, apart by commas or spaces.
  post:
    description: Whether to post the review to the pull request, where there is one.
    default: "true"
  exec:
    description: Whether to run the project's code. A fork's code never runs in a job that may hold secrets.
    default: "true"
  sandbox:
    description: "`auto` sets up the sandbox, and `none` runs everything unconfined."
    default: auto
  cache:
    description: Whether to keep reviews between runs, where that is safe.
    default: "true"
  args:
    description: Further arguments for `sreview review`, one on each line, such as --fail-on=minor.
  working-directory:
    description: Where the repository is checked out.
    default: .

outputs:
  verdict:
    description: pass, blocked or incomplete.
    value: ${{ steps.review.outputs.verdict }}
  reports:
    description: A folder with report.json, report.md, report.sarif and report.html.
    value: ${{ steps.review.outputs.reports }}

# Inputs reach a shell through `env` alone, so that no text in one can become a command.
runs:
  using: composite
  steps:
    - name: Build sreview
      id: build
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/build.sh"

    - name: Decide what the job may do
      id: plan
      shell: bash
      run: node "$GITHUB_ACTION_PATH/.github/action/plan.js"
      env:
        INPUT_HAS_KEY: ${{ inputs.api-key != '' }}
        INPUT_RANGE: ${{ inputs.range }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_EXEC: ${{ inputs.exec }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_ARGS: ${{ inputs.args }}

    - name: Set up the sandbox
      id: sandbox
      if: steps.plan.outputs.sandbox == 'auto'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/sandbox.sh"

    - name: Restore the cache
      id: restore
      if: steps.plan.outputs.cache == 'true' && steps.sandbox.outputs.works != 'false'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.cache-folder }}
        key: ${{ steps.plan.outputs.cache-key }}
        restore-keys: sreview-

    - name: Review
      id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/review.sh"
      env:
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_RANGE: ${{ inputs.range }}
        INPUT_DISMISS: ${{ inputs.dismiss }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_ARGS: ${{ inputs.args }}
        KEY_VARIABLE: ${{ steps.plan.outputs.key-variable }}
        USE_MODEL: ${{ steps.plan.outputs.model }}
        USE_EXEC: ${{ steps.plan.outputs.exec }}
        USE_POST: ${{ steps.plan.outputs.post }}
        USE_CACHE: ${{ steps.restore.outcome == 'success' }}
        SREVIEW_CACHE_DIR: ${{ steps.plan.outputs.cache-folder }}

    # A blocked review was paid for too.
    - name: Save the cache
      if: always() && steps.review.outputs.cached == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.cache-folder }}
        key: ${{ steps.plan.outputs.cache-key }}
