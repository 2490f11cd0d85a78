# shellcheck shell=bash
# Where the unpacked guest kernel and tools are kept.

cache_root=${XDG_CACHE_HOME:-$HOME/.cache}/fabricprobe-lab
# Raise the number whenever fill-cache or phy/ changes what is stored, so that old caches are passed over.
# shellcheck disable=SC2034
cache=$cache_root/v3
