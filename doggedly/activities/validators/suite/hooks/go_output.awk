# With `quiet`, turns the output of -test.v back into that of a plain `go test`, where only failed tests show their log.
!quiet { print; fflush(); next }
/^=== (RUN|PAUSE|CONT|NAME) / { current = $3; next }
/^ *--- (PASS|SKIP): / { delete logged[$3]; current = ""; next }
/^ *--- FAIL: / { print; printf "%s", logged[$3]; delete logged[$3]; current = ""; next }
/^    / && current != "" { logged[current] = logged[current] $0 "\n"; next }
{ print; fflush() }
END { for (test in logged) printf "%s", logged[test] }
