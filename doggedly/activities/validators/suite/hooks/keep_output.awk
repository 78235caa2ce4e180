# Copies each line to the file that LOG names. It ends at a mark, as a process that a test leaves may hold the pipe.
sub(/doggedly-end-of-output$/, "") { if ($0 != "") { print >> ENVIRON["LOG"]; print }; exit }
{ print >> ENVIRON["LOG"]; fflush(ENVIRON["LOG"]) }
