# Publishes a tag such as v0.1.0 to PyPI, with no stored token. Before the first release, register this
# repository, release.yml and the environment `pypi` as the project's trusted publisher on PyPI.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install build twine
      - run: python -m build
      - run: twine check --strict dist/*
      - name: Check that the tag, the package and the citation have one version
        run: |
          ls "dist/relzoo-${GITHUB_REF_NAME#v}.tar.gz"
          grep -Fx "version: ${GITHUB_REF_NAME#v}" CITATION.cff
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
