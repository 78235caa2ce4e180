display_information:
  name: Doggedly
  description: Asks you what your coding agents cannot decide, and says when they are done.
features:
  bot_user:
    display_name: Doggedly
  slash_commands:
    - command: /doggedly
      description: Show runs, or start a saved task
      usage_hint: "[status] [RUN] | run REPOSITORY TASK [PROMPT]"
      should_escape: false
oauth_config:
  scopes:
    bot:
      - chat:write
      - commands
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
