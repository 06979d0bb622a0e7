#compdef BINARY

_BINARY() {
  local -a lines=("${(@f)$(BINARY __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" </dev/null 2>/dev/null)}")
  # A candidate for --flag=value is the value alone.
  [[ $PREFIX == -*=* ]] && compset -P 1 '*='
  local -a candidates=("${(@)${(@)lines[1,-2]//:/\\:}/$'\t'/:}")
  _describe argument candidates || { [[ $lines[-1] == :0 ]] && _files }
}

if [[ $funcstack[1] == _BINARY ]]; then _BINARY; else compdef _BINARY BINARY; fi
