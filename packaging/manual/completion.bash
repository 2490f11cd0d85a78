# shellcheck shell=bash
# Bash completion for fabricprobe. Commands and flags come from its --help, so they fit the installed version.

_fabricprobe_candidates() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help value
  if ((COMP_CWORD == 1)); then
    compgen -W "--help --version $("$program" --help | sed -n '/^Subcommands:/,$s/^  \([a-z-]*\) .*/\1/p')" -- "$word"
    return
  fi
  help=$("$program" "$command" --help 2>/dev/null) || return
  # What the previous word takes, if it is a flag with a value: FILE, TIME, TEXT:{table,json}...
  value=$(awk -v flag="$previous" '/^  -/ && $0 !~ /^  [^ ]+(  | Needs:| Excludes:|$)/ {
    count = split($1, spellings, ","); for (i = 1; i <= count; i++) if (spellings[i] == flag) print $2 }' <<<"$help")
  case $previous:$value in
    --op:*) compgen -W 'write read send' -- "$word" ;;
    --memory:*) compgen -W 'host cuda' -- "$word" ;;
    --connection:*) compgen -W 'direct rdma_cm' -- "$word" ;;
    --format:FORMAT) compgen -W 'table json csv html' -- "$word" ;;
    *:TEXT:\{*) compgen -W "$(tr '{,}' ' ' <<<"${value#TEXT:}")" -- "$word" ;;
    *:FILE) compgen -f -- "$word" ;;
    *:DIR) compgen -d -- "$word" ;;
    *:HOSTS) compgen -A hostname -- "$word" ;;
    *:)
      if [[ $command == keygen && $word != -* ]]; then
        compgen -f -- "$word"
      else
        compgen -W "$(sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p' <<<"$help")" -- "$word"
      fi
      ;;
  esac
}

_fabricprobe() { mapfile -t COMPREPLY < <(_fabricprobe_candidates "$@"); }

complete -o filenames -F _fabricprobe fabricprobe
