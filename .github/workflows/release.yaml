# Needs the repository variable REGISTRY: a host and a path in lower case, such as registry.example.com/team.
# The secrets REGISTRY_USER and REGISTRY_PASSWORD can be left out for GitHub's own registry.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
      - name: Build the wheel and the chart, whose version must be the tag's
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          pipx run build
          yq --inplace '.image.repository = strenv(REGISTRY) + "/kueue-board"' helm/kueue-board/values.yaml
          helm package helm/kueue-board --destination dist
          ls "dist/kueue_board-${GITHUB_REF_NAME#v}-py3-none-any.whl" "dist/kueue-board-${GITHUB_REF_NAME#v}.tgz"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Push the image and the chart
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          printenv REGISTRY_PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$REGISTRY/kueue-board:${GITHUB_REF_NAME#v}" --push .
          helm push dist/*.tgz "oci://$REGISTRY/charts"
      - name: Attach the wheel and the chart to a release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
