#!/bin/bash
# The agent of the workloads, and with arguments the wrapper of their checks and commands.
# It keeps an account of its own in $CHAOS_MARKS, out of the runtime's reach, against which the store is held.
run=${PWD%/lanes/*} run=${run##*/}
marks=$CHAOS_MARKS/$run
mkdir -p "$marks"
note() { echo "$(date +%s.%N) $*" >> "$marks/log"; }
say() { printf '{"type":"%s","content":%s}\n' "$1" "$2"; }
write() { until echo "$2" > "$1"; do sleep 0.2; done 2> /dev/null; }  # A full disk is waited out.

call_model() {  # The token count is the call's serial number.
    local n=1
    until (set -C; : > "$marks/call-$n") 2> /dev/null; do n=$((n + 1)); done
    note called $n
    say usage '{"input_tokens":'$n',"output_tokens":0,"usd":0.25}'
    sleep "$CHAOS_AGENT_SECONDS"
}

tool_call() {  # What Claude Code is scripted to run. Its daemon may outlive the call, so it holds no lock.
    note began "$1" - 0
    setsid sleep 3600 > /dev/null 2>&1 9>&- &
    sleep "$CHAOS_AGENT_SECONDS"
    write "$1" "made by Claude Code, from $CHAOS_SHELL"
    note exited
    echo "Wrote $1."
}

# Whoever else works in this lane holds the lock, and a checkout by the runtime removes the file.
exec 9> "$marks/lane${PWD//\//-}"
flock --nonblock 9 || note intruded "$PWD"
write ".git/witness-$$" ""
trap '[ -e ".git/witness-$$" ] || note intruded "$PWD"' EXIT

if [ $# -gt 0 ]; then
    sleep 0.2
    eval "$*"
    exit
fi

prompt=$(cat)
[[ $prompt =~ Step\ ([a-z]+) ]] && step=${BASH_REMATCH[1]} || step=$DOGGEDLY_GOAL_ID
[[ $prompt =~ ANSWER-[a-z]+ ]] && answer=${BASH_REMATCH[0]} || answer=
note began "$step#$DOGGEDLY_ATTEMPT" "$DOGGEDLY_SESSION_ID" $$
setsid sleep 3600 > /dev/null 2>&1 &  # A forgotten daemon. It holds the lane's lock until the runtime ends it.
# Like any agent, it trusts a file that it has made unless it is told of it. So one that a power cut empties stays empty.
if [[ ! -e $step.notes || $prompt == *"$step.notes"* ]]; then
    write "$step.draft" "notes on $step"
    until mv "$step.draft" "$step.notes"; do sleep 0.2; done 2> /dev/null
fi
call_model
write "$step.draft" "half"
call_model
write "$step" "attempt $DOGGEDLY_ATTEMPT, answer $answer, from $CHAOS_SHELL"
rm "$step.draft"
[ -z "$DOGGEDLY_STATE" ] || say submit '{"exit":"done","data":{}}'
say thought "\"Made $step.\""
note exited
