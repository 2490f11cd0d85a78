#!/usr/bin/env bats
# The man page and the completion, against --help.

# shellcheck source=tests/packaging/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=packaging/manual/completion.bash
source "$SOURCE/packaging/manual/completion.bash"

commands() { "$BUILD/fabricprobe" --help | awk 'listing && NF { print $1 } /^Subcommands:/ { listing = 1 }'; }
flags_of() { "$BUILD/fabricprobe" "$@" --help | awk '/^  -/ { print $1 }' | grep -o -- '--.*' | sort -u; }
every_flag() { for command in $(commands); do flags_of "$command"; done | sort -u; }

# offers WORD...: the completions of the last word.
offers() {
  COMP_WORDS=("$BUILD/fabricprobe" "$@")
  COMP_CWORD=$#
  _fabricprobe "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  printf '%s\n' "${COMPREPLY[@]}" | sort
}

@test "the man page has every command, and exactly the flags that exist" {
  sed 's/\\-/-/g' "$SOURCE/packaging/manual/fabricprobe.1" | awk '/^\.BI? / { print $2 }' >entries
  for command in $(commands); do grep -x "$command" entries; done
  diff <({ flags_of && every_flag; } | sort -u) <(grep -- ^-- entries | sort -u)
}

@test "the man page renders without a warning" {
  run -0 groff -man -ww -z "$SOURCE/packaging/manual/fabricprobe.1"
  [[ -z $output ]]
}

@test "completion offers every command and flag" {
  diff <({ commands && flags_of; } | sort) <(offers '')
  for command in $(commands); do diff <(flags_of "$command") <(offers "$command" --); done
}

@test "completion offers values and files" {
  touch some.yaml
  [[ $(offers serve --config some) == some.yaml ]]
  [[ $(offers keygen some) == some.yaml ]]
  [[ $(offers serve --log-level w) == warning ]]
  [[ $(offers check --format h) == html ]]
  [[ $(offers check --ssh --so) == --soak ]]
  [[ $(offers check --quick --so) == --soak ]]
  [[ -z $(offers pause --for '') ]]
}
