description: Runs a test command in a folder. It is for the graph alone; never give it to a model.
implementation: run_command
# The tests run in a throwaway clone, so a time-out is a plain failure and a repeat is harmless.
acts: false
config:
  command: [sh, -c, 'cd "$1" && exec sh -c "$2"', tests]
  timeout: 2m
  network: false
