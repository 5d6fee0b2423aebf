# Paste this at https://api.slack.com/apps (Create New App, From a manifest).
# For HTTP in place of Socket Mode, `askfirst init --url …` prints a link.
display_information:
  name: askfirst
  description: Looks things up at once. Changes things only after a person approves.
  background_color: '#14532d'
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: askfirst
    always_online: true
  slash_commands:
    - command: /askfirst
      description: See what is waiting for you, and what you can ask
      usage_hint: help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read  # receive mentions
      - channels:history  # read threads, and receive follow-ups
      - channels:read  # tell whether approvers can see a channel
      - chat:write  # post answers and cards
      - commands  # offer /askfirst
      - files:read  # read attached files
      - files:write  # send exports and large results as files
      - groups:history  # read threads in private channels
      - groups:read  # tell whether approvers are in a private channel
      - im:history  # receive direct messages
      - im:write  # send cards and private answers by direct message
      - mpim:history  # read threads in group messages
      - mpim:read  # tell whether approvers are in a group message
      - reactions:write  # show that it is working
      - usergroups:read  # read the user groups in roles
      - users:read  # know names, time zones and who is a guest
      - users:read.email  # give tools the requester's email
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
