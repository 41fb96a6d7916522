# shellcheck shell=bash
# Completes rollwayd and rollwayctl from their own --help, so it knows the installed release's words.

_rollway_complete() {
  local program=$1 typed=$2 word commands asked=("$1")
  # Follow the words so far through the commands and their subcommands.
  commands=$(_rollway_commands "$program")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if grep -qxF -- "$word" <<<"$commands"; then
      asked+=("$word")
      commands=$(_rollway_commands "${asked[@]}")
    fi
  done

  local choices=$commands
  if [[ $typed == -* ]]; then
    choices=$("${asked[@]}" --help 2>/dev/null | grep -E '^  -' | cut -d' ' -f3 | grep -oE -- '--[a-z0-9-]+')
  elif [[ $3 == --* ]]; then
    # Most likely a flag's value, for which file names are the better guess.
    choices=
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$typed")
}

_rollway_commands() {
  "$@" --help 2>/dev/null | awk '/^[^ ]/ { on = !/^(Usage|Options|Positionals|Examples?):/ && /:$/ }
                                 on && /^  [a-z]/ { sub(/,$/, "", $1); print $1 }'
}

complete -o default -F _rollway_complete rollwayd rollwayctl
