description: Brings CHANGELOG.md up to date.
prompt: |
  Read the commits since the last tag. In CHANGELOG.md, under the heading "## Unreleased", say what they change for users.
strategy: {kind: single}
milestone_validators:
  - id: heading
    config: {command: "grep -qx '## Unreleased' CHANGELOG.md"}
