# Stands in for the models, for the two sample ranges. Any other fails, saying that the script has no case for it.
code-review-proposer:
  - when: &keep-option '^\{\s*"range":\s*"main\.\.\.?keep-option(\\n)?"'
    turns:
      - reasoning: The change makes the number of backups to keep an argument. I will read the script and find its callers.
        calls:
          - {tool: code_review_read, input: {file: expired.sh}}
          - {tool: code_review_search, input: {pattern: 'expired\.sh'}}
        usage: {input_tokens: 1486, output_tokens: 131}
        duration: 700ms
      # The first line number is counted from the diff, and the check sends it back.
      - reasoning: tail -n +N starts at line N, so it skips one too few. The echo is unquoted, and $1 may be unset.
        output:
          findings:
            - &off-by-one
              file: expired.sh
              line: 14
              code: sort -r | tail -n +"$keep" | while read -r name; do
              title: One backup too many expires
              scenario: With KEEP set to 1, every backup is printed as expired, although the newest should be kept.
            - &unquoted
              file: expired.sh
              line: 7
              code: echo $name
              title: An unquoted name is expanded
              scenario: For an expired backup named *, every file in the folder is printed, in place of that one name.
            - &unset
              file: expired.sh
              line: 5
              code: keep=${1:-3}
              title: The script stops without an argument
              scenario: Called with no argument, set -u stops the script at $1, although it should keep three.
        usage: {input_tokens: 1772, output_tokens: 342}
        duration: 1500ms
      - reasoning: The file has only eight lines. The call of tail is on line 6.
        output:
          findings: [{<<: *off-by-one, line: 6}, *unquoted, *unset]
        usage: {input_tokens: 2151, output_tokens: 288}
        duration: 1s
  - when: '^\{\s*"range":\s*"main\.\.\.?test-few(\\n)?"'
    turns:
      - reasoning: This only adds a test. I will see whether it expects the right thing.
        calls:
          - {tool: code_review_read, input: {file: test.sh}}
          - {tool: code_review_read, input: {file: expired.sh}}
        usage: {input_tokens: 1392, output_tokens: 118}
        duration: 1200ms
      - reasoning: Three backups are kept, so of two none should expire. The test is right.
        output: {findings: []}
        usage: {input_tokens: 1688, output_tokens: 44}
        duration: 1800ms

code-review-verifier:
  - when: '"title":\s*"One backup too many expires"'
    turns:
      - &read
        reasoning: I will follow the scenario through the file itself.
        calls: [{tool: code_review_read, input: {file: expired.sh}}]
        usage: {input_tokens: 1254, output_tokens: 76}
        duration: 500ms
      - reasoning: The old code used +4 to keep three. Nothing adds the one now.
        output:
          evidence: tail -n +1 prints from the first line, so KEEP of 1 keeps nothing. The old +4 kept three.
          route: confirmed
        usage: {input_tokens: 1431, output_tokens: 97}
        duration: 1s
  - when: '"title":\s*"An unquoted name is expanded"'
    turns:
      - *read
      - reasoning: Nothing turns globbing off, and the old code never passed names through the shell.
        output:
          evidence: There is no set -f, so the shell expands $name on line 7. Before, tail printed names untouched.
          route: confirmed
        usage: {input_tokens: 1428, output_tokens: 102}
        duration: 1s
  - when: '"title":\s*"The script stops without an argument"'
    turns:
      - *read
      - reasoning: set -u does not apply to an expansion that gives a default.
        output:
          evidence: Line 5 uses ${1:-3}, which gives 3 when there is no argument, even under set -u.
          route: refuted
        usage: {input_tokens: 1426, output_tokens: 84}
        duration: 900ms

code-review-writer:
  - when: *keep-option
    turns:
      - reasoning: The failing test is the first finding seen from outside, so I will tie the two together.
        text: |-
          # Review of main..keep-option

          As it stands, this change marks backups that should be kept as expired.

          ## 1. expired.sh:6: One backup too many expires
          `tail -n +N` starts at line N, so only N - 1 backups are kept. With KEEP set to 1, even the newest expires.
          Use `tail -n +"$((keep + 1))"`.

          ## 2. expired.sh:7: An unquoted name is expanded
          For a backup named `*`, the shell prints every file in the folder. Drop the loop, since `tail` already prints
          the names.

          ## 3. The tests fail
          They expect `day2 day1` to expire, but get `day3 day2 day1`. Finding 1 explains it.
        usage: {input_tokens: 642, output_tokens: 218}
        duration: 1800ms
