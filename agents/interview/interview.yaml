name: interview-bug  # `interview` itself is the built-in tool
description: Interviews a person about a bug, and writes a report from what they said.
budget: 1.00
input_schema: {type: string}
graph:
  nodes:
    - {id: talk, ref: interview-reporter}
    - {id: write, ref: interview-writer, input: {opening: "{{run.input}}", transcript: "{{input.transcript}}"}}
    - id: attach
      ref: interview_attach_transcript
      input: {report: "{{input}}", talk: {opening: "{{run.input}}", transcript: "{{nodes.talk.output.transcript}}"}}
    - {id: save, ref: write_file, input: {path: bug-report.md, content: "{{input}}"}}
    - {id: report, value: "{{nodes.attach.output}}\n\nSaved as {{input.path}}"}
