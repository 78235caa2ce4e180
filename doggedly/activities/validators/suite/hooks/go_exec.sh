# go_exec.sh FOLDER BINARY ARGUMENTS: runs one package's tests verbosely, and keeps what they print in FOLDER.
hooks=${0%/*}
. "$hooks/shim.sh"
run=$1 binary=$2
shift 2
log=$(mktemp "$run/package.XXXXXX")
pwd -P >"$log"
case " $* " in
*" -test.v=true "* | *" -test.v=test2json "*) logged "$log" go_output.awk 0 "$binary" "$@" ;;
*) logged "$log" go_output.awk 1 "$binary" -test.v=true "$@" ;;
esac
# A binary that ran all its tests ends with a line of FAIL, and exits 1. A panic exits 2.
if [ "$code" = 1 ] && grep -q -e '--- FAIL: ' "$log" && grep -qE '^[[:cntrl:]]?FAIL$' "$log"; then
    : >"$run/failed"
elif [ "$code" != 0 ]; then
    : >"$run/crashed"
fi
exit "$code"
