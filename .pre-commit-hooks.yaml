# These run the htx on PATH: the guard needs it there anyway, and another version may render other files.
- id: htx-render
  name: htx render --check
  description: Fail if the assistants' files are out of line with the profile.
  entry: htx render --check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
- id: htx-secrets
  name: htx secret scan
  description: Fail if the staged change adds a secret.
  entry: htx task security.secret-scanner --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
