name: Logbook reports
prompt: Add reports to the logbook package. Use the standard library only. The tests show what is wanted.
agent: claude_code
strategy:
  kind: sequential
  config: {max_parallel: 3}
goals:
  - id: g.search
    description: In logbook/search.py, `search(entries, word)` gives the entries whose note has the word, in any case.
    check: python3 -m unittest tests.test_search
  - id: g.totals
    description: In logbook/totals.py, `totals(entries)` gives the hours of each project, largest first.
    check: python3 -m unittest tests.test_totals
  - id: g.export
    description: In logbook/export.py, `to_csv(entries)` gives the entries as CSV text, with a header.
    check: python3 -m unittest tests.test_export
  - id: g.command
    description: "`python3 -m logbook FILE` prints the totals, or with --csv the entries. --search WORD narrows either."
    depends_on: [g.search, g.totals, g.export]
    check: python3 -m unittest tests.test_command
milestone_validators:
  - id: tests
    type: test_suite
    config: {command: python3 -m unittest}
protected_paths: [tests/]
resources: {max_total_usd: 5}
