name: parallel
prompt: Make a file for each goal.
agent: {type: custom, extra: {command: [witness.sh], output_format: jsonl}}
strategy: {kind: sequential, config: {max_parallel: 3}}
goals:
  - {id: g.left, check: witness.sh test -f g.left}
  - {id: g.right, check: witness.sh test -f g.right}
  - {id: g.retried, check: "witness.sh grep -q attempt.2 g.retried"}
  - {id: g.asked, depends_on: [g.left, g.right, g.retried], max_attempts: 1, check: witness.sh grep -q olive g.asked}
