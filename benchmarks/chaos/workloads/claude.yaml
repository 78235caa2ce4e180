name: claude
prompt: Make a file for each goal.
agent: claude_code
goals:
  - {id: g.first, check: witness.sh test -f g.first}
  - {id: g.second, depends_on: [g.first], check: witness.sh test -f g.second}
