# Stands in for the models. A script cannot follow what you answer, so its questions suit any bug.
interview-reporter:
  - when: '(?i)^\s*in firefox on windows 11, i open a note and choose share, then pdf\. i expect a download, but every time i get\s+"export failed \(code 413\)\W*$'
    turns:
      - reasoning: The steps, the expected result, the error, the browser and the frequency are all here. Nothing to ask.
        output:
          summary: Sharing a note as a PDF in Firefox on Windows 11 always gives "Export failed (code 413)", and no download.
        usage: {input_tokens: 420, output_tokens: 84}
        duration: 1200ms
  - turns:
      - reasoning: The steps come first.
        output: {question: "What do you do just before it goes wrong?"}
        usage: {input_tokens: 390, output_tokens: 36}
        duration: 800ms
      - output: {question: "What do you see then?"}
        usage: {input_tokens: 440, output_tokens: 18}
        duration: 600ms
      - output: {question: "Which device or browser is it on, and does it happen every time?"}
        usage: {input_tokens: 475, output_tokens: 26}
        duration: 700ms
      - output: {summary: This interview was scripted. The answers are in its transcript.}
        usage: {input_tokens: 520, output_tokens: 22}
        duration: 500ms

interview-writer:
  - when: '(?i)"opening": ?"\s*in firefox on windows 11, i open a note.*code 413\W*", ?"transcript": ?\[\]'
    turns:
      - reasoning: Code 413 usually means that something is too large.
        text: |-
          # PDF export fails for notes over 10 MB

          ## Steps
          1. Open a large note.
          2. Choose Share, then PDF.

          ## Expected
          A download.

          ## Actual
          The error "File too large".

          ## Where and how often
          Firefox on Windows 11, every time.
        usage: {input_tokens: 290, output_tokens: 112}
        duration: 1400ms
      - reasoning: The size was my guess, and I reworded the error. The report must hold only what they said.
        text: |-
          # Sharing a note as a PDF fails with code 413

          ## Steps
          1. Open a note.
          2. Choose Share, then PDF.

          ## Expected
          A download.

          ## Actual
          The error "Export failed (code 413)".

          ## Where and how often
          Firefox on Windows 11, every time.
        usage: {input_tokens: 450, output_tokens: 124}
        duration: 1500ms
  - when: '(?i)"the app keeps losing my notes\W*".*"i edit a note offline, then reconnect\W*".*"the edit vanishes\W*".*"android 15, every time\W*"'
    turns:
      - reasoning: They did not say what they expected, so I will not say it for them.
        text: |-
          # An edit made offline vanishes on reconnecting

          ## Steps
          1. Edit a note while offline.
          2. Reconnect.

          ## Expected
          Not given.

          ## Actual
          The edit vanishes.

          ## Where and how often
          Android 15, every time.
        usage: {input_tokens: 340, output_tokens: 104}
        duration: 1500ms
  - turns:
      - text: |-
          # Placeholder: the script does not know these answers

          ## Steps
          ## Expected
          ## Actual
          ## Where and how often
          A real model would fill in these sections from what you said.
        usage: {input_tokens: 340, output_tokens: 48}
        duration: 800ms
