# Sends cargo's own lines back to stderr. Exits 0 if targets failed, and each of them for tests that it named.
{ line = $0; gsub(/\033(\[[0-9;]*m|\(B)/, "", line) }
line ~ /^running [0-9]+ tests?$/ { testing = 1 }
line ~ /^test result: FAILED/ { named = 1 }
line ~ /^error: (test|doctest) failed/ { if (named) explained++; else unexplained++ }
line ~ /^  process didn't exit successfully/ { unexplained++ }
line ~ /^ +(Running|Doc-tests) / { named = 0; targets++ }
quiet && line ~ /^( +(Compiling|Finished|Running|Doc-tests|Download(ing|ed)|Locking|Updating) |test .* \.\.\. ok$)/ { next }
!testing || line ~ /^( +(Running|Doc-tests) |error: )/ { print | "cat >&2"; fflush(); next }
{ print; fflush() }
END { close("cat >&2"); exit !(targets && explained && !unexplained) }
