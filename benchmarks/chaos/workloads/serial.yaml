name: serial
prompt: Make a file for each goal.
agent: {type: custom, extra: {command: [witness.sh], output_format: jsonl}}
goals:
  - {id: g.plain, check: witness.sh test -f g.plain}
  - {id: g.retried, depends_on: [g.plain], check: "witness.sh grep -q attempt.2 g.retried"}
  - {id: g.asked, depends_on: [g.retried], max_attempts: 1, check: witness.sh grep -q olive g.asked}
