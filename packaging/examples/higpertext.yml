# Copy this to .github/workflows/, and set the repository variable HTX_REPO to the URL of higpertext's repository.
name: higpertext
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the htx that rendered this project
        env:
          HTX_REPO: ${{ vars.HTX_REPO }}
        run: |
          version=$(jq -r .htx .higpertext/render.lock)
          name=higpertext-$version-x86_64-unknown-linux-gnu
          cd "$RUNNER_TEMP"
          curl -fsSL --remote-name-all "$HTX_REPO/releases/download/v$version/"{"$name.tar.gz",SHA256SUMS}
          sha256sum --check --ignore-missing SHA256SUMS
          tar -xzf "$name.tar.gz"
          echo "$PWD/$name/bin" >> "$GITHUB_PATH"
      - run: htx render --check
      - run: htx task security.secret-scanner
