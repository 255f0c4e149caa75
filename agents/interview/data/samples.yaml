agent: interview-bug
script: ../scripts/interview.yaml
inputs:
  - The app keeps losing my notes.
  - >-
    In Firefox on Windows 11, I open a note and choose Share, then PDF. I expect a download, but every time I get
    "Export failed (code 413)".
