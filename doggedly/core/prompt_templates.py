"""The Jinja templates of the longer prompts. `prompts` renders them."""

_REJECTION = """\
{% for verdict in progress.setback.failures[:30] %}

{{ verdict.gate | gate_name }}{% if verdict.command %} (`{{ verdict.command }}`){% endif %}: {{ verdict.summary }}
{% if verdict.clean %}
This was in a clean checkout of the commit, where ignored files and leftovers do not exist.
{% endif %}
{% if verdict.output %}
{{ verdict.output | clip(output_limit) | fenced }}
{% endif %}
{% endfor %}
{% if progress.setback.plateau %}

{{ progress.setback.plateau }}
{% endif %}
"""

_ADVICE = """\
{% if progress.advice %}

# Advice from the person in charge
{% for text in progress.advice %}
{{ text }}
{% endfor %}
{% endif %}
"""

_WORK = """\
{{ task }}
{% if goal.description or goal.verification_criteria or not whole %}

# Your goal
{% if not whole %}
The task above is split into goals. Do this one only: other sessions do the others.
{% endif %}
  ID: {{ goal.id }}
  Name: {{ goal.title }}
{% for group in groups %}
  Part of: {{ group.title }}{{ ": " + group.description if group.description }}
{% endfor %}

{{ goal.description }}
{% for criterion in goal.verification_criteria %}
- {{ criterion }}
{% endfor %}
{% endif %}

# How the work is judged
When you finish, your files are committed for you and checked. Saying that the work is done changes nothing.
{% if goal.check %}
- This command must exit 0: `{{ goal.check }}`
{% endif %}
{% for group in groups if group.check %}
- Once all of {{ group.title }} is done, this command must exit 0: `{{ group.check }}`
{% endfor %}
{% for validator in validators %}
- {{ validator | requirement(last) }}
{% endfor %}
Do not weaken, skip or delete tests to get there.
{% if progress.setback %}

# Attempt {{ progress.attempts }} was not accepted: {{ progress.setback.reason }}
{% if progress.setback.unchanged %}
It changed no file. If the goal is truly met already, say why in a report with the outcome `nothing_to_do`.
{% elif progress.commit %}
The changes so far are still in your folder. Go on from there.
{% else %}
Its changes are gone. Start afresh, in another way.
{% endif %}
{% include "rejection" %}
{% endif %}
{% include "advice" %}
"""

_PLAN = """\
{{ task }}

# Your job: plan
{% if goal %}
This goal of the task above has not been reached in one piece. Split it into smaller goals.
  ID: {{ goal.id }}
  Name: {{ goal.title }}

{{ goal.description }}
{% if progress.setback %}

The last attempt was not accepted: {{ progress.setback.reason }}. The new goals start without its changes.
{% include "rejection" %}
{% endif %}
{% else %}
Study the project and split the task above into goals. Change no files.
{% endif %}
{% include "advice" %}

Other sessions will do the goals, each knowing only the task, its goal and the notes of those before it.
- {{ "Aim for " + count + (" goal" if count == "1" else " goals") \
if count else "Use as few goals as the work needs" }}{{ ", and at most %d" % most if most }}, each fit for one session.
- Give each an `id` such as `g.parser`, a `name`, and a `description` that stands on its own.
- List in `depends_on` only what a goal really needs done first. Do not chain goals that are independent: \
they may be worked on side by side, so keep them to different files where you can.
- Where you can, give a `check`: a shell command that fails now and exits 0 once that goal is done.
{% if validators %}

When the last goal is done:
{% for validator in validators %}
- {{ validator | requirement(true) }}
{% endfor %}
{% endif %}

Submit the plan as {"goals": [...]}.
"""

_SURROUNDINGS = """\

# Your folder
It is a copy of the project{{ ", and you and all commands start in its folder `%s`" % folder if folder }}.
{% if setup %}
Set-up has run in it, and runs again when a manifest or a lock file changes:
{% for command in setup %}
- `{{ command }}`
{% endfor %}
{% else %}
No set-up command has run in it.
{% endif %}
{% if services %}
These services are started for you, and anew for each check: {{ services | join(", ") }}.
{% endif %}
Other copies may be in use beside it. For a server, use the ten ports from $DOGGEDLY_PORT on, which are yours alone.
{% if baseline %}

Before any work of this run:
{% for verdict in baseline %}
- `{{ verdict.command or verdict.gate }}` {{ "passed" if verdict.passed else "failed: " + verdict.summary }}
{% if verdict.failing %}
  These tests failed{{ ", and may go on failing" if verdict.passed }}: {{ verdict | test_names }}
{% endif %}
{% endfor %}
{% endif %}

The last check runs in a clean checkout of the work{{ ", after the same set-up" if setup }}. \
Ignored files, and whatever is installed by hand, are not there. \
So a new dependency belongs in the project's manifest and lock file.
"""

_HANDOFF = """\

# Handoff
Sessions share no memory, only the files in `{{ folder }}`, which are never committed. `goals.json` shows the plan \
and `failures.jsonl` what was rejected; editing them decides nothing.
{% if writable %}
Before you finish, add to `progress.md` what you did and what the next session should know, and add a JSON line to \
`decisions.jsonl` (`goal`, `decision`, `rationale`) for each choice that binds later work.
{% endif %}
{% for name, text in notes.items() if text %}

## {{ name }}
{{ text }}
{% endfor %}
"""

_QUESTION = """\
{{ goal.id }} is stuck after {{ progress.attempts }} attempt{{ "s" if progress.attempts != 1 }}\
{{ ": " + progress.setback.reason if progress.setback }}.
{% if goal.name %}
Goal: {{ goal.name }}
{% endif %}
{% if progress.report and progress.report.summary and not (progress.setback and progress.setback.blocked) %}

The agent says: {{ progress.report.summary | clip(3000) }}
{% endif %}
{% if progress.setback %}
{% include "rejection" %}
{% endif %}
"""


TEMPLATES = {
    "rejection": _REJECTION,
    "advice": _ADVICE,
    "work": _WORK,
    "plan": _PLAN,
    "surroundings": _SURROUNDINGS,
    "handoff": _HANDOFF,
    "question": _QUESTION,
}
