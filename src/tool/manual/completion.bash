# Completion for prof. Commands, options and choices are read from its help.

# _prof_offer WORD CHOICES
_prof_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$2" -- "$1")
}

# _prof_choices HELP: the words of a list such as "if none comes: a (default), b or c".
_prof_choices() {
  sed -E 's/.*: |^split by //; s/ \([^)]*\)| for .*//g; s/,| or / /g; s/:[^ ]*/:/g' <<<"$1"
}

# _prof_argument WORD NAME HELP: completes an option's argument, by its name in the help.
_prof_argument() {
  case $2 in
    FILE | LOG | SOCKET) compopt -o default 2>/dev/null ;;
    DIR) compopt -o dirnames 2>/dev/null ;;
    FORMAT | METRIC | MODE | POLICY | VIEW | WHAT) _prof_offer "$1" "$(_prof_choices "$3")" ;;
  esac
  return 0
}

_prof() {
  local program=${1/#\~\//$HOME/} word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    local commands
    commands=$("$program" --help | sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p')
    _prof_offer "$word" "$commands help --help --version"
    return
  fi

  local -A argument_of help_of
  local line name options=""
  local pattern='^  (-[a-zA-Z])?,? +(--[a-z-]+) ([^ ]*) +(.*)'
  while IFS= read -r line; do
    [[ $line =~ $pattern ]] || continue
    options+=" ${BASH_REMATCH[2]}"
    for name in ${BASH_REMATCH[1]} ${BASH_REMATCH[2]}; do
      argument_of[$name]=${BASH_REMATCH[3]}
      help_of[$name]=${BASH_REMATCH[4]}
    done
  done < <("$program" "$command" --help 2>/dev/null | sed -zE 's/\n {20,}/ /g')

  # Find the option whose argument this is, or where the options have ended.
  local i option="" has_options=1
  for ((i = 2; i < COMP_CWORD; i++)); do
    name=${COMP_WORDS[i]}
    if [[ $option ]]; then
      [[ $name == = ]] || option=""
    elif [[ $name == -- ]]; then
      has_options=""
      ((i++))
      break
    elif [[ $name == -* ]]; then
      [[ ${argument_of[$name]-} ]] && option=$name
    elif [[ $command == record ]]; then
      has_options=""
      break
    fi
  done

  if [[ $option ]]; then
    _prof_argument "${word#=}" "${argument_of[$option]}" "${help_of[$option]}"
  elif [[ $has_options && $word == -* ]]; then
    _prof_offer "$word" "$options"
  elif [[ $command == record ]] && ((i == COMP_CWORD)) && [[ $word != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$word")
  else
    compopt -o default 2>/dev/null
  fi
  return 0
}

complete -F _prof prof
