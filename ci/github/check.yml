# Checks plain manifests, and annotates the lines that are refused in the pull request.
# Copy this to .github/workflows/, and replace OWNER and VERSION with dryrun's repository and release.
name: Manifests

on: pull_request

permissions:
  contents: read

jobs:
  dryrun:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/dryrun@VERSION
        with:
          paths: crds manifests
          # Also fail when coverage is lost, for example because a CRD is missing.
          args: --strict
