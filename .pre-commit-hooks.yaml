# Both call the cordon on PATH.
- id: cordon-review
  name: cordon review
  description: Refuses a commit that breaks, drops or rewrites a test.
  entry: cordon review --build
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2"
- id: cordon-verify
  name: cordon verify
  description: Refuses a commit or a push unless the project's tests pass in a sandbox.
  entry: cordon verify --build
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push]
  minimum_pre_commit_version: "3.2"
