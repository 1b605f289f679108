# Checks the manifests as an upgrade from the latest release tag, and shows what changes.
# Copy this to .github/workflows/, and replace OWNER and VERSION with dryrun's repository and release.
name: Upgrade

on: pull_request

permissions:
  contents: read

jobs:
  dryrun:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - id: previous
        name: Find the previous release
        # Before the first release there is no tag, and so no base.
        run: echo "tag=$(git describe --tags --abbrev=0 --match 'v*' || true)" >>"$GITHUB_OUTPUT"
      - uses: OWNER/dryrun@VERSION
        with:
          paths: crds manifests
          # To upgrade from the target branch instead, use github.event.pull_request.base.sha.
          base: ${{ steps.previous.outputs.tag }}
          args: --strict --diff
