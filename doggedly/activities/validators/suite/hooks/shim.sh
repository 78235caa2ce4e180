# What the shims share. A shim stands in for its program on PATH, and sets `hooks` before it loads this file.

# remove NAME TEXT SEPARATOR: takes TEXT out of a variable, and unsets one that is left empty.
remove() {
    eval "_value=\${$1-}"
    case $_value in *"$2"*) ;; *) return ;; esac
    for _ours in "$2$3" "$3$2" "$2"; do
        while case $_value in *"$_ours"*) ;; *) false ;; esac do
            _value=${_value%%"$_ours"*}${_value#*"$_ours"}
        done
    done
    if [ -n "$_value" ]; then export "$1=$_value"; else unset "$1"; fi
}

has_tools() {
    for _tool in awk tee mktemp cat grep; do command -v "$_tool" >/dev/null || return; done
}

# mawk waits for a full buffer unless it is told not to, so a run that timed out would lose its last lines.
filter() {
    if command -v mawk >/dev/null; then mawk -W interactive "$@"; else awk "$@"; fi
}

# It defines `logs`, `ignore_failures`, and `hide`, which takes all hooks out of the environment.
. "$hooks/settings.sh"
