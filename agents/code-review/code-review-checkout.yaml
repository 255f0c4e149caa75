description: Clones the repository under review, and gives the diff of a range.
implementation: code_review_diff
# The repository, relative to this file, and the shell command that runs its tests.
config: {repository: data/sample, tests: sh test.sh}
