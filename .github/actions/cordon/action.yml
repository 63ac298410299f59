name: Cordon
description: Reviews a pull request test by test, and verifies any other commit, in a sandbox.

inputs:
  profile:
    description: The profile of .cordon.yml to run.
    default: ""
  working-directory:
    description: The project's folder in the checkout.
    default: "."
  engine:
    description: docker or podman.
    default: docker
  args:
    description: More options for cordon, one word on each line.
    default: ""
  allow-attention:
    description: With "true", a review passes even if the change drops or rewrites a test.
    default: "false"
  cache:
    description: With "false", neither the program nor the packages are kept between jobs.
    default: "true"

outputs:
  status:
    description: pass, fail, attention or not_run.
    value: ${{ steps.judge.outputs.status }}

# Each value goes to a script as a variable, so none is ever read as code.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_PROFILE: ${{ inputs.profile }}
      run: '"$ACTION_PATH/plan.sh"'

    - if: steps.plan.outputs.restores == 'true'
      uses: actions/cache/restore@9255dc7a253b0ccc959486e2bca901246202afeb # v5.0.1
      with:
        path: ${{ steps.plan.outputs.paths }}
        key: ${{ steps.plan.outputs.prefix }}${{ github.sha }}
        restore-keys: ${{ steps.plan.outputs.prefix }}

    - shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        PROGRAM: ${{ steps.plan.outputs.program }}
      run: '"$ACTION_PATH/install.sh"'

    - id: judge
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        CHANGE: ${{ github.event.pull_request.head.sha }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        INPUT_ALLOW_ATTENTION: ${{ inputs.allow-attention }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_PROFILE: ${{ inputs.profile }}
        IS_TRUSTED: ${{ steps.plan.outputs.trusted }}
        PROGRAM: ${{ steps.plan.outputs.program }}
        XDG_CACHE_HOME: ${{ steps.plan.outputs.cache }}
      run: '"$ACTION_PATH/judge.sh"'

    - if: ${{ !cancelled() && steps.plan.outputs.saves == 'true' }}
      uses: actions/cache/save@9255dc7a253b0ccc959486e2bca901246202afeb # v5.0.1
      with:
        path: ${{ steps.plan.outputs.paths }}
        key: ${{ steps.plan.outputs.prefix }}${{ github.sha }}
