_BINARY() {
  # COMP_WORDS would be cut at each = and :, so the line is split here.
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    case $candidate in
      :0) compopt -o default 2>/dev/null ;;
      :4) ;;
      *) COMPREPLY+=("$(printf %q "$candidate")") ;;
    esac
  done < <(BINARY __complete "${words[@]:1}" </dev/null 2>/dev/null)
}
complete -F _BINARY BINARY
