# Checks what `helm template` renders.
# Copy this to .github/workflows/, and replace OWNER and VERSION with dryrun's repository and release.
name: Chart

on: pull_request

permissions:
  contents: read

jobs:
  dryrun:
    runs-on: ubuntu-latest
    env:
      CHART: chart
      NAMESPACE: default
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v4
      - name: Render
        run: |
          helm template release "$CHART" --namespace "$NAMESPACE" --dependency-update --include-crds \
            >"$RUNNER_TEMP/rendered.yaml"
      - uses: OWNER/dryrun@VERSION
        with:
          paths: ${{ runner.temp }}/rendered.yaml
          args: --strict --namespace ${{ env.NAMESPACE }}
