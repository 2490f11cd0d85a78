# shellcheck shell=bash
# shellcheck disable=SC2034

bats_require_minimum_version 1.5.0

SOURCE=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=$SOURCE/build

setup() { cd "$BATS_FILE_TMPDIR" || return; }
