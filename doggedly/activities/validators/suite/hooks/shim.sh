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

# logged FILE FILTER QUIET COMMAND...: runs a command, with both its streams kept in FILE and shown through an awk
# program. It sets `code` to the command's exit code, and returns that of the filter.
logged() {
    _log=$1 _filter=$2 _quiet=$3 _awk=awk
    shift 3
    # mawk would wait for a full buffer.
    command -v mawk >/dev/null && _awk="mawk -W interactive"
    {
        "$@" 2>&1
        echo $? >"$_log.code"
        echo doggedly-end-of-output
    } | LOG=$_log $_awk -v quiet="$_quiet" -f "$hooks/keep_output.awk" -f "$hooks/$_filter"
    _filtered=$?
    code=$(cat "$_log.code")
    return "$_filtered"
}

# It defines `logs`, `ignore_failures`, and `hide`, which takes all hooks out of the environment.
. "$hooks/settings.sh"
