# What a host has until a survey says otherwise.
node_survey: {surveyed: false, due: false, unfinished: false, in_turn: false, work: none, upgrade: false}
# Set by turn_begin. Without that, the rest of a turn fails.
node_turn:
