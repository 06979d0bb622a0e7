# For .github/workflows/ in a repository with policies/ and manifests/. It fails a pull request that adds a violation.
# Accept today's once, and commit the file:
#   kubectl policy-audit scan -f policies -f manifests --write-baseline policy-baseline.json
# Set the repository variable GATEHOUSE_GIT to the address that you install Gatehouse from.
name: Policy audit
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
    - name: Install
      env:
        GATEHOUSE_GIT: ${{ vars.GATEHOUSE_GIT }}
      run: cargo install --locked --git "$GATEHOUSE_GIT" kubectl-policy-audit
    - name: Scan
      run: |
        scan() { kubectl-policy-audit scan -f policies -f manifests --baseline policy-baseline.json "$@"; }
        scan -o markdown >> "$GITHUB_STEP_SUMMARY" || true
        scan -o sarif --output-file audit.sarif
    - name: Show the findings on the pull request
      if: always() && hashFiles('audit.sarif') != ''
      uses: github/codeql-action/upload-sarif@v3
      with:
        sarif_file: audit.sarif
