function __BINARY
    set -l words (commandline -opc)
    set -l typing (commandline -ct)
    # A candidate for --flag=value is the value alone.
    set -l flag (string match -r -- '^-[^=]*=' "$typing")
    for line in (BINARY __complete $words[2..] "$typing" </dev/null 2>/dev/null)
        switch $line
            case :0
                printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$typing"))
            case :4
            case '*'
                printf '%s\n' "$flag$line"
        end
    end
end
complete -c BINARY -f -a '(__BINARY)'
